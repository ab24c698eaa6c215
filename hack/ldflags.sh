#!/usr/bin/env bash
# Prints the linker flags that give a program its version and commit, in the form that Go itself records.
# Go records none in a linked worktree, or under -buildvcs=false. BERTH_VERSION overrides the version.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${BERTH_VERSION:-} commit=
if [[ -e .git ]] && commit=$(git rev-parse HEAD 2>/dev/null) && [[ -z $version ]]; then
  if ! version=$(git describe --tags --match 'v[0-9]*' --exact-match 2>/dev/null); then
    base=v0.0.0-
    if [[ $(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null) =~ ^(v[0-9]+\.[0-9]+\.)([0-9]+)(-.*)?$ ]]; then
      base=${BASH_REMATCH[1]}$((BASH_REMATCH[2] + 1))-0.
      [[ -z ${BASH_REMATCH[3]} ]] || base=${BASH_REMATCH[0]}.0.
    fi
    version=$base$(TZ=UTC git log -1 --no-show-signature --date=format-local:%Y%m%d%H%M%S --format=%cd)-${commit:0:12}
  fi
  [[ -z $(git --no-optional-locks status --porcelain) ]] || version+=+dirty
fi
# Without DWARF, which only a debugger reads, a link takes half the time.
echo "-w -X berth.dev/berth/internal/version.version=$version -X berth.dev/berth/internal/version.commit=$commit"
