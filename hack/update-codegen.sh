#!/usr/bin/env bash
# Regenerates the deep copies, the protobuf code, the OpenAPI definitions and the typed client from pkg/apis.
set -euo pipefail
cd "$(dirname "$0")/.."

module=berth.dev/berth
types=$module/pkg/apis/berth/v1alpha1
client=$module/pkg/client

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

generate() {
	go tool "$1" --go-header-file /dev/null "${@:2}"
}

generate deepcopy-gen --output-file zz_generated.deepcopy.go "$types"

# go-to-protobuf gives each new field its number, in a tag beside it. It finds packages by their paths under one root.
root=$scratch/src
for dependency in $module k8s.io/api k8s.io/apimachinery github.com/gogo/protobuf; do
	mkdir -p "$root/$(dirname "$dependency")"
	go mod download "$dependency" 2>/dev/null
	ln -s "$(go list -m -f '{{.Dir}}' "$dependency")" "$root/$dependency"
done
go build -o "$scratch/bin/" k8s.io/code-generator/cmd/go-to-protobuf/protoc-gen-gogo golang.org/x/tools/cmd/goimports
protoc=$(hack/tool.sh protoc)
imported=(
	k8s.io/api/core/v1
	k8s.io/apimachinery/pkg/{api/resource,apis/meta/v1,runtime,runtime/schema,util/intstr}
)
PATH=$scratch/bin:$(dirname "$protoc"):$(go env GOROOT)/bin:$PATH generate go-to-protobuf --output-dir "$root" \
	--proto-import "$root/github.com/gogo/protobuf/protobuf" --packages "$types" \
	--apimachinery-packages "$(IFS=,; echo "${imported[*]/#/-}")"
# A PoolSpec has the field Size, so its method needs another name.
code=pkg/apis/berth/v1alpha1/generated.pb.go
sed -E -e 's/\.Size_/.Size/g' -e '/^func \(m \*PoolSpec\) (Marshal|Size)/,/^}/s/(\) | m\.)Size\(\)/\1protoSize()/' \
	-e '/^func \(m \*Pool\) Size/,/^}/s/Spec\.Size\(\)/Spec.protoSize()/' $code >"$scratch/renamed"
cat "$scratch/renamed" >$code

# Kubernetes' own types bring their model names with them, so they are only read.
upstream=(
	k8s.io/api/core/v1
	k8s.io/apimachinery/pkg/api/resource
	k8s.io/apimachinery/pkg/apis/meta/v1
	k8s.io/apimachinery/pkg/runtime
	k8s.io/apimachinery/pkg/version
)
generate openapi-gen --output-dir internal/server/openapi --output-pkg "$module/internal/server/openapi" \
	--output-file zz_generated.openapi.go --output-model-name-file zz_generated.model_name.go \
	--report-filename "$scratch/violations" "${upstream[@]/#/--readonly-pkg=}" "${upstream[@]}" "$types"

# applyconfiguration-gen looks a model up by its Go path, whatever name the model has.
model=dev.berth.v1alpha1
by_path=dev.berth.berth.pkg.apis.berth.v1alpha1
go run ./hack/openapi-schema | sed "s/$model/$by_path/g" >"$scratch/schema.json"

rm -rf pkg/client/{applyconfiguration,clientset,informers,listers}
generate applyconfiguration-gen --output-dir pkg/client/applyconfiguration \
	--output-pkg "$client/applyconfiguration" --openapi-schema "$scratch/schema.json" "$types"
grep -rlF "$by_path" pkg/client/applyconfiguration | while read -r file; do
	sed "s/$by_path/$model/g" "$file" >"$scratch/renamed" && cat "$scratch/renamed" >"$file"
done
generate client-gen --output-dir pkg/client --output-pkg "$client" --clientset-name clientset \
	--prefers-protobuf \
	--apply-configuration-package "$client/applyconfiguration" --input-base "$module/pkg/apis" --input berth/v1alpha1
generate lister-gen --output-dir pkg/client/listers --output-pkg "$client/listers" "$types"
generate informer-gen --output-dir pkg/client/informers --output-pkg "$client/informers" --single-directory \
	--versioned-clientset-package "$client/clientset" --listers-package "$client/listers" "$types"
