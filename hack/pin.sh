#!/usr/bin/env bash
# Writes the module from which hack/tool.sh builds a release of Kubernetes or Volcano.
#
#   hack/pin.sh kubernetes 1.37.2
set -euo pipefail

project=${1:-} version=${2:?give kubernetes or volcano, and a release such as 1.37.2}
case $project in
  kubernetes)
    module=k8s.io/kubernetes libraries=v0.${version#1.}
    programs=(kube-apiserver kube-controller-manager kube-scheduler kubemark kubelet kube-proxy) ;;
  volcano)
    module=volcano.sh/volcano libraries=v$version programs=(scheduler) ;;
  *)
    echo "hack/pin.sh: unknown project '$project'" >&2
    exit 1 ;;
esac

dir=$(dirname "$0")/$project/$version
mkdir -p "$dir"
cd "$dir"
rm -f go.mod go.sum
go mod init "berth.dev/berth/hack/$project"
go mod edit -go="$(awk '$1 == "go" { print $2 }' ../../../go.mod)" -require="$module@v$version"

# Go heeds only the main module's replacements, so those of the project are repeated here. It finds its own libraries in
# its tree, and others must say which releases those are.
upstream=$(go list -mod=mod -m -f '{{.GoMod}}' "$module@v$version")
for replacement in $(awk -v own="$libraries" '$2 == "=>" { print $1 "=" (NF > 3 ? $3 "@" $4 : $1 "@" own) }' "$upstream"); do
  go mod edit -replace="$replacement"
done
for program in "${programs[@]}"; do
  go mod edit -tool="$module/cmd/$program"
done
go mod tidy
