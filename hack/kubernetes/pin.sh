#!/usr/bin/env bash
# Writes the module from which hack/tool.sh builds a release of Kubernetes.
#
#   hack/kubernetes/pin.sh 1.37.2
set -euo pipefail

version=${1:?give a release of Kubernetes, such as 1.37.2}
dir=$(dirname "$0")/$version
mkdir -p "$dir"
cd "$dir"
rm -f go.mod go.sum
go mod init berth.dev/berth/hack/kubernetes
go mod edit -go="$(awk '$1 == "go" { print $2 }' ../../../go.mod)" -require="k8s.io/kubernetes@v$version"

# Kubernetes names its own libraries at v0.0.0, and finds them in its tree. Others must say which releases those are.
upstream=$(go list -mod=mod -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$version")
for library in $(awk '$2 == "=>" && $3 ~ /^\.\/staging/ { print $1 }' "$upstream"); do
  go mod edit -replace="$library=$library@v0.${version#1.}"
done
for program in kube-apiserver kube-controller-manager kube-scheduler kubemark; do
  go mod edit -tool="k8s.io/kubernetes/cmd/$program"
done
go mod tidy
