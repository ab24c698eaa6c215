#!/usr/bin/env bash
# Fails if the generated code differs from what hack/update-codegen.sh makes. It leaves the checkout alone.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R go.mod go.sum hack internal pkg "$copy"
"$copy/hack/update-codegen.sh"

if ! diff -ru pkg "$copy/pkg" || ! diff -ru internal/server/openapi "$copy/internal/server/openapi"; then
	echo "The generated code is out of date: run hack/update-codegen.sh." >&2
	exit 1
fi
