#!/usr/bin/env bash
# Builds and pushes the image, installs berth in kubectl's cluster, and turns on the auditing guard. See "make deploy".
#
#   hack/deploy.sh REGISTRY/NAME:TAG [ha | gang-scheduler | preemption | backup]...
set -euo pipefail
cd "$(dirname "$0")/.."

image=${1:-} base=base installed=false parts=() timeout=${TIMEOUT_SECONDS:-600}
step() { echo "== $*"; }
fail() {
  echo "make deploy: $*" >&2
  exit 1
}
[[ $image == */* ]] || fail "give IMAGE=REGISTRY/NAME:TAG, in a registry that you may push to and the cluster can pull from"
for part in "${@:2}"; do
  case $part in
    ha) base=ha ;;
    gang-scheduler | preemption | backup) parts+=("$part") ;;
    *) fail "WITH has '$part', but takes only ha, gang-scheduler, preemption and backup" ;;
  esac
done

step "Checking the cluster"
command -v kubectl >/dev/null || fail "kubectl is not on PATH"
may=$(kubectl auth can-i '*' '*' --all-namespaces --request-timeout=20s) || [[ $may == no* ]] ||
  fail "cannot reach the cluster; check kubectl's context"
[[ $may == yes ]] || fail "installing takes a cluster administrator"
[[ $(kubectl get storageclass -o 'jsonpath={..annotations.storageclass\.kubernetes\.io/is-default-class}') == *true* ]] ||
  fail "the cluster has no default StorageClass, which etcd's volume needs. Choose one with:
  kubectl annotate storageclass NAME storageclass.kubernetes.io/is-default-class=true --overwrite"
architectures=$(kubectl get nodes -o 'jsonpath={range .items[*]}{.status.nodeInfo.architecture}{"\n"}{end}' | sort -u)
[[ -n $architectures ]] || fail "the cluster has no node"
arch=${architectures%%$'\n'*}

step "Building and pushing $image for $arch, which takes some minutes the first time"
pushed=$(go run ./hack/image -arch "$arch" -push "$image")
echo "$pushed"

# The digest makes a node pull a tag that was pushed again. A node of another architecture could not run the image.
overlay=bin/deploy
mkdir -p $overlay
{
  echo "resources:"
  printf -- '- ../../artifacts/%s\n' $base ${parts[@]+"${parts[@]}"}
  echo "images: [{name: berth, newName: \"$image\", digest: \"${pushed##*@}\"}]"
  if [[ $architectures != "$arch" ]]; then
    pin() { echo "- {target: {kind: '$1'}, patch: '[{op: add, path: $2/spec/nodeSelector, value: {kubernetes.io/arch: $arch}}]'}"; }
    echo "patches:"
    pin 'Deployment|StatefulSet' /spec/template
    pin CronJob /spec/jobTemplate/spec/template
  fi
} >$overlay/kustomization.yaml

step "Installing"
if kubectl get statefulset berth-etcd --namespace=berth-system >/dev/null 2>&1; then
  installed=true
  kubectl apply -k $overlay --dry-run=server >/dev/null ||
    fail "nothing was changed. Give WITH=ha only if that is what is installed, and upgrade as CHANGELOG.md says"
fi
kubectl apply -k $overlay >/dev/null
# A StatefulSet does not replace a pod that never started, as after an image that could not be pulled.
if $installed; then
  kubectl delete pods --namespace=berth-system --selector=app.kubernetes.io/name=berth-etcd \
    --field-selector=status.phase=Pending >/dev/null
fi

step "Waiting for berth"
own=(--namespace=berth-system)
ready() {
  for workload in $(kubectl get statefulsets,deployments "${own[@]}" -o name); do
    kubectl rollout status "$workload" "${own[@]}" --timeout=2s || return
  done
  kubectl wait --for=condition=Available apiservice/v1alpha1.berth.dev --timeout=2s
}
SECONDS=0 shown=
until ready >/dev/null 2>&1; do
  state=$(kubectl get pods "${own[@]}" --no-headers 2>/dev/null | awk '{ print "   " $1 ": " $3 ", " $2 " ready" }') || true
  [[ $state == "$shown" ]] || echo "$state"
  shown=$state
  if ((SECONDS > timeout)); then
    kubectl events "${own[@]}" --types=Warning >&2 || true
    kubectl get persistentvolumeclaims "${own[@]}" >&2 || true
    kubectl get apiservice/v1alpha1.berth.dev -o 'jsonpath={.status.conditions[*].message}{"\n"}' >&2 || true
    fail "berth is not ready after $timeout seconds, for the reasons above. Mend them and run this again.
Until then no namespace finishes deleting. To give up: kubectl delete -k $overlay"
  fi
  sleep 3
done

if ! kubectl get validatingwebhookconfiguration berth-guard >/dev/null 2>&1; then
  step "Turning on the guard, to audit"
  kubectl apply -k artifacts/guard/audit >/dev/null
fi
step "berth is ready. With the plugin from 'make install', try 'kubectl berth doctor' and later 'kubectl berth audit'"
