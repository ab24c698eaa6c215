#!/usr/bin/env bash
# Prints the path of a program that the tests or the linter need, fetching it first if it is not at hand.
#
#   hack/tool.sh [--at-hand] PROGRAM
#
# PROGRAM is kubectl, kube-apiserver, kube-scheduler, kube-controller-manager, kubemark, kubelet, kube-proxy, coredns,
# vc-scheduler, golangci-lint, helm, protoc, promtool or bwrap. It is at hand if it is in berth's cache, or on PATH in the
# pinned version. Any promtool will do, and without micromamba any coredns, helm, protoc or bwrap. With --at-hand, one that
# is not is an error.
#
# BERTH_KUBERNETES_VERSION chooses the control plane's release. One that has a module under hack/kubernetes is built
# from that, which takes about ten minutes on 2 cores.
set -euo pipefail

kubernetes_version=${BERTH_KUBERNETES_VERSION:-1.37.2}
kubectl_version=1.34.3
golangci_lint_version=2.12.2
volcano_version=1.14.1
hack=$(cd "$(dirname "$0")" && pwd)
kubernetes_module=$hack/kubernetes/$kubernetes_version

only_at_hand=false
if [[ ${1:-} == --at-hand ]]; then
  only_at_hand=true
  shift
fi

fail() {
  echo "hack/tool.sh: $*" >&2
  exit 1
}

name=${1:-} any_version=false
case $name in
  kubectl)
    version=$kubectl_version home=kubernetes-$version package=kubernetes-client version_args=(version --client) ;;
  kube-apiserver | kube-scheduler | kube-controller-manager | kubemark | kubelet | kube-proxy)
    version=$kubernetes_version home=kubernetes-$version package=kubernetes-server version_args=(--version) ;;
  vc-scheduler)
    version=$volcano_version home=volcano-$version package=volcano version_args=(--version) ;;
  golangci-lint)
    version=$golangci_lint_version home=golangci-lint-$version package=golangci-lint version_args=(version) ;;
  helm)
    version=4.2.0 home=helm-$version package=kubernetes-helm version_args=(version) any_version=true ;;
  coredns)
    version=1.8.4 home=coredns-$version package=coredns version_args=(-version) any_version=true ;;
  protoc)
    version=7.35.1 home=protobuf-$version package=libprotobuf version_args=(--version) any_version=true ;;
  promtool)
    version= home=promtool package=prometheus version_args=(--version) ;;
  bwrap)
    version=0.11.1 home=bubblewrap-$version package=bubblewrap version_args=(--version) any_version=true ;;
  *)
    fail "unknown program '$name'; the top of this script lists them" ;;
esac
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/berth/$home
program=$prefix/bin/$name

from_conda_forge() {
  local verb=create
  if [[ -d $prefix/conda-meta ]]; then
    verb=install
  fi
  micromamba "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package=$version"
}

# conda-forge's prometheus lacks promtool. The package is only unpacked, because installing it starts a server.
from_debian() {
  command -v apt-get >/dev/null || fail "cannot fetch $name without apt-get; put it on PATH"
  mkdir -p "$prefix/bin"
  scratch=$(mktemp -d "$prefix/download.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  # With package lists of its own, it needs no root.
  mkdir -p lists/partial
  local apt=(apt-get -qq -o "Dir::State::lists=$scratch/lists" -o "Dir::Cache=$scratch" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  # Later releases have a package for promtool alone.
  "${apt[@]}" download "$name" 2>/dev/null || "${apt[@]}" download "$package"
  dpkg-deb --extract ./*.deb .
  mv "usr/bin/$name" "$program"
}

# The flags are fixed, because the benchmark compares berth with whatever is in the cache.
build() {
  mkdir -p "$prefix/bin"
  GOFLAGS=-buildvcs=false CGO_ENABLED=0 go build -C "$1" -gcflags=all=-dwarf=false -o "$program" -ldflags "-s -w $3" "$2"
}

from_kubernetes_module() {
  local stamp=k8s.io/component-base/version minor=${version#1.}
  build "$kubernetes_module" "k8s.io/kubernetes/cmd/$name" \
    "-X $stamp.gitVersion=v$version -X $stamp.gitMajor=1 -X $stamp.gitMinor=${minor%.*}"
}

# Its CustomResourceDefinitions go beside it, into ../crds.
from_volcano_module() {
  local module=$hack/volcano/$version source
  go mod download -C "$module" volcano.sh/volcano
  source=$(go list -C "$module" -m -f '{{.Dir}}' volcano.sh/volcano)
  mkdir -p "$prefix/crds"
  install -m 644 "$source"/config/crd/volcano/bases/*.yaml "$prefix/crds"
  build "$module" volcano.sh/volcano/cmd/scheduler "-X volcano.sh/volcano/pkg/version.Version=v$version"
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$1"
  else
    fail "cannot fetch $name without curl or wget; put $name $version on PATH"
  fi || fail "cannot download $1; put $name $version on PATH"
}

verify() {
  local sum
  if command -v sha256sum >/dev/null; then
    sum=$(sha256sum "$1")
  else
    sum=$(shasum -a 256 "$1")
  fi
  [[ ${sum%% *} == "$2" ]] || fail "the download of $name has SHA-256 ${sum%% *}, but its release says '$2'"
}

from_release() {
  local os arch url release
  os=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
  if [[ $package == kubernetes-server && $os != linux ]]; then
    fail "Kubernetes releases $name for Linux only; install micromamba, or put $name $version on PATH"
  fi
  mkdir -p "$prefix/bin"
  scratch=$(mktemp -d "$prefix/download.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  if [[ $name == golangci-lint ]]; then
    url=https://github.com/golangci/golangci-lint/releases/download/v$version
    release=golangci-lint-$version-$os-$arch
    download "$url/$release.tar.gz" "$scratch/archive"
    download "$url/golangci-lint-$version-checksums.txt" "$scratch/sums"
    verify "$scratch/archive" "$(awk -v file="$release.tar.gz" '$2 == file { print $1 }' "$scratch/sums")"
    tar -xzf "$scratch/archive" -C "$scratch" --strip-components 1 "$release/$name"
  else
    url=https://dl.k8s.io/release/v$version/bin/$os/$arch/$name
    download "$url" "$scratch/$name"
    download "$url.sha256" "$scratch/sums"
    verify "$scratch/$name" "$(awk '{ print $1 }' "$scratch/sums")"
  fi
  chmod +x "$scratch/$name"
  mv "$scratch/$name" "$program"
}

if [[ ! -x $program ]]; then
  if [[ $package != volcano ]] && found=$(command -v "$name") &&
    [[ $("$found" "${version_args[@]}" 2>/dev/null) == *"$version"* ]]; then
    echo "$found"
    exit
  fi
  ! $only_at_hand || fail "$name $version is not at hand"
  echo "Fetching $name $version into $prefix" >&2
  if [[ $package == kubernetes-server && -d $kubernetes_module ]]; then
    from_kubernetes_module >&2
  elif [[ $package == volcano ]]; then
    from_volcano_module >&2
  elif [[ $name == kubemark ]]; then
    fail "kubemark is not released as a program, and there is no $kubernetes_module to build it from"
  elif [[ $name == promtool ]]; then
    from_debian >&2
  # micromamba refuses a directory that it did not make.
  elif command -v micromamba >/dev/null && [[ ! -d $prefix || -d $prefix/conda-meta ]]; then
    from_conda_forge >&2
  elif $any_version; then
    command -v "$name" || fail "cannot fetch $name without micromamba; install either"
    exit
  else
    from_release >&2
  fi
fi
[[ -x $program ]] || fail "$program is missing after the fetch; remove $prefix and try again"
echo "$program"
