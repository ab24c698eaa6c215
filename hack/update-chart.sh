#!/usr/bin/env bash
# Renders the kustomizations into the Helm chart, so that no object is written twice. --check only compares.
set -euo pipefail
cd "$(dirname "$0")/.."

kubectl=$(hack/tool.sh kubectl)
target=artifacts/helm/generated
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
for file in artifacts/*/kustomization.yaml artifacts/guard/*/kustomization.yaml; do
  dir=$(dirname "$file")
  name=${dir#artifacts/}
  {
    echo "# Generated from $dir by \"make generate\". DO NOT EDIT."
    "$kubectl" kustomize "$dir"
  } >"$fresh/${name//\//-}.yaml"
done
if [[ ${1:-} == --check ]]; then
  diff -ru "$target" "$fresh" || { echo "$target is out of date: run hack/update-chart.sh" >&2; exit 1; }
  exit
fi
rm -rf "$target"
mkdir "$target"
cp "$fresh"/* "$target"
