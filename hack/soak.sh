#!/usr/bin/env bash
# Runs the randomized tests for longer than make test does, and stops at the first failure.
#
#   hack/soak.sh MINUTES [SEED] [ANSWERS]
#
# The faults get MINUTES after a round of each, those of the run for cluster pods half as long, and the fuzz
# targets share half as long. For each minute the property tests get 200 seeds, each comparison with kube-scheduler one
# generated cluster, the kubelets 120 pods, and the churn 600 cycles. The run at full speed checks ANSWERS, by default
# 100,000 for each minute.
set -euo pipefail
cd -P "$(dirname "$0")/.."

minutes=${1:-} seed=${2:-$((RANDOM * 32768 + RANDOM + 1))}
if [[ ! $minutes =~ ^[1-9][0-9]{0,3}$ || ! $seed =~ ^[1-9][0-9]{0,17}$ ]]; then
  echo "MINUTES must be a whole number from 1 to 9999, and SEED one from 1 with at most 18 digits" >&2
  exit 2
fi
answers=${3:-$((100000 * minutes))}
if [[ ! $answers =~ ^[1-9][0-9]{0,9}$ ]]; then
  echo "ANSWERS must be a whole number from 1 with at most 10 digits" >&2
  exit 2
fi

step() {
  printf '\n== [%dm%02ds] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
  if ! "$@"; then
    printf '\nThis failed:\n  %s\nTo repeat all of it:\n  make soak MINUTES=%s SEED=%s ANSWERS=%s\n' \
      "$*" "$minutes" "$seed" "$answers" >&2
    exit 1
  fi
}

# Prints "PACKAGE TARGET" for each fuzz target. go test -list names a package after its targets.
fuzz_targets() {
  local dirs
  dirs=$(go list -f '{{$dir := .Dir}}{{range .TestGoFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}{{range .XTestGoFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}' ./... |
    while IFS= read -r file; do
      if grep -q '^func Fuzz' "$file"; then dirname ".${file#"$PWD"}"; fi
    done | sort -u) || return
  if [[ -z $dirs ]]; then
    echo "found no fuzz target" >&2
    return 1
  fi
  # Only these packages, because listing runs TestMain, which in others starts servers.
  # shellcheck disable=SC2086 # Go's package paths have no spaces.
  go test -list '^Fuzz' $dirs | awk '/^Fuzz/ { names[++n] = $1 } /^ok/ { for (i = 1; i <= n; i++) print $2, names[i]; n = 0 }'
}

limit=$((2 * minutes + 20))m
targets=$(fuzz_targets)
seconds_each=$((30 * minutes / $(wc -l <<<"$targets") + 1))

log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Each wait in these tests has a limit of its own.
robustness() { go test "$@" -v -count=1 -timeout=0 -seed="$seed" | tee -a "$log"; }

# Only the packages that draw their seeds in this way know the flags.
seeded=$(grep -rl --include='*_test.go' 'EachSeed(' internal pkg | sed 's|^|./|; s|/[^/]*$||' | sort -u)

# shellcheck disable=SC2086 # Go's package paths have no spaces.
step go test $seeded -count=1 -timeout="$limit" -run=^TestProperty -seed="$seed" -seeds=$((200 * minutes))
step robustness ./test/robustness -run='UnderFaults|RollingUpgrade' -soak="${minutes}m"
step robustness ./test/robustness -run=FullSpeed -answers="$answers"
step robustness ./test/robustness -run=ChurnLevelsOff -churn=$((600 * (minutes < 5 ? 5 : minutes)))
step robustness ./test/cluster/robustness -soak="$((30 * minutes))s"
step go test ./test/cluster -count=1 -timeout="$limit" -run=KubeSchedulerDoes -seed="$seed" -seeds="$minutes"
step go test ./test/cluster/kubelet -count=1 -timeout="$limit" -run=KubeletDoes -seed="$seed" -pods="$((120 * minutes))"
# Go would spend up to a minute minimizing each input that reaches new code, and so try only a handful.
while read -r package target <&3; do
  step go test "$package" -run='^$' -fuzz="^$target\$" -fuzztime="${seconds_each}s" -fuzzminimizetime=0
done 3<<<"$targets"
step echo "passed, with $(awk '/: checked [0-9]+ answers$/ { n += $3 } END { print n }' "$log") answers checked"
