#!/usr/bin/env bash
# Runs a standalone berth in the foreground, and prints what to try once it is ready.
#
#   hack/run.sh DATA_DIR PORT
set -euo pipefail

data_dir=$1 port=$2
if [[ $data_dir != /* ]]; then
  data_dir=$PWD/$data_dir
fi
kubeconfig=$data_dir/kubeconfig

suggest() {
  printf '\nberth is ready; Ctrl-C stops it. In another terminal:\n\n'
  printf '  cd %q\n' "$PWD"
  # shellcheck disable=SC2016 # The reader's shell expands it.
  printf '  export KUBECONFIG=%q PATH="$PWD/bin:$PATH"\n' "$kubeconfig"
  if ! command -v kubectl >/dev/null; then
    # shellcheck disable=SC2016 # The reader's shell expands it.
    printf '  export PATH="$(dirname "$(hack/tool.sh kubectl)"):$PATH"   # fetches kubectl\n'
  fi
  cat <<'TRY'
  kubectl apply -f artifacts/examples/host.yaml -f artifacts/examples/pod.yaml
  kubectl create -f artifacts/examples/binding.yaml
  kubectl get bhost,bpod

TRY
}

# berth writes the kubeconfig when it is ready, but an earlier run may have left one.
started=$(mktemp)
(
  trap 'rm -f "$started"' EXIT
  while kill -0 $$ 2>/dev/null; do
    if [[ -n $(find "$kubeconfig" -newer "$started" 2>/dev/null) ]]; then
      suggest
      exit
    fi
    sleep 0.2
  done
) &

exec bin/berth serve --data-dir "$data_dir" --secure-port "$port"
