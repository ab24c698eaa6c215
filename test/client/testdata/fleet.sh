#!/bin/sh
# The owner and the jobs of a fleet whose machines are directories under $1. $2 says what to do.
# Whatever must never happen is written to $1/violations.
set -eu
cd "$1"

violation() {
  echo "$*" >>violations
  exit 1
}

# lock keeps machine $1 on descriptor $2 until this process and its children have ended.
lock() {
  eval "exec $2>locks/$1"
  flock -n "$2" || violation "$1 has two users at once"
}

case $2 in
install)
  lock "$BERTH_MEMBER" 3
  mkdir -p "machines/$BERTH_MEMBER"
  case $(flock installs sh -c 'echo >>installs; wc -l <installs') in
  *3) echo 'out of quota' >&2 && exit 1 ;;
  5 | 17 | 35) sleep 300 ;;
  esac
  touch "machines/$BERTH_MEMBER/installed"
  echo "{\"path\": \"machines/$BERTH_MEMBER\"}"
  ;;
clean)
  lock "$BERTH_MEMBER" 3
  # The first cleaning lasts until its runner is killed.
  if ln -s "$PPID $BERTH_MEMBER" stuck 2>/dev/null; then sleep 300; fi
  rm -rf "machines/$BERTH_MEMBER/used"
  ;;
teardown)
  lock "$BERTH_MEMBER" 3
  rm -rf "machines/$BERTH_MEMBER"
  ;;
job)
  i=0
  for member in $BERTH_MEMBERS; do
    lock "$member" $((3 + i))
    path=$(printenv "BERTH_${i}_DETAIL_PATH")
    test -e "$path/installed" || violation "$member was handed on without an install"
    mkdir "$path/used" || violation "$member was handed on dirty"
    i=$((i + 1))
  done
  sleep 0.5
  echo "ran on $i"
  ;;
esac
