#!/usr/bin/env bash
# Fails if the generated code differs from what "make generate" makes. It leaves the checkout alone.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R go.mod go.sum hack internal pkg "$copy"
"$copy/hack/update-codegen.sh"
mkdir "$copy/reference"
go run ./hack/reference "$copy/reference"

if ! diff -ru pkg "$copy/pkg" || ! diff -ru internal/server/openapi "$copy/internal/server/openapi" ||
	! diff -ru docs/reference "$copy/reference"; then
	echo "The generated code is out of date: run make generate." >&2
	exit 1
fi
