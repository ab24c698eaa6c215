package scheme_test

import (
	"math/rand"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
)

func TestRandomObjectsSurviveCopyingAndEveryEncoding(t *testing.T) {
	random := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs)
	codecs := []runtime.Codec{scheme.StorageCodec(v1alpha1.SchemeGroupVersion)}
	for _, info := range scheme.Codecs.SupportedMediaTypes() {
		codecs = append(codecs,
			scheme.Codecs.CodecForVersions(info.Serializer, info.StrictSerializer, v1alpha1.SchemeGroupVersion,
				runtime.InternalGroupVersioner))
	}
	for _, kind := range []string{
		"Host", "Pod", "Pool", "Member", "Claim", "Binding", "BindingSet", "ClaimRenewal", "ClaimSet", "ClaimRecord",
		"ClaimReport", "MemberSecrets", "PoolView", "Explanation",
	} {
		for range 100 {
			original, err := scheme.Scheme.New(v1alpha1.SchemeGroupVersion.WithKind(kind))
			if err != nil {
				t.Fatal(err)
			}
			random.Fill(original)
			scheme.Scheme.Default(original)
			original.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
			for _, codec := range codecs {
				if decoded := roundTrip(t, codec, original.DeepCopyObject()); !equality.Semantic.DeepEqual(original, decoded) {
					t.Fatalf("%s through %s:\n%s", kind, codec.Identifier(), cmp.Diff(original, decoded))
				}
			}
		}
	}
}

func roundTrip(t *testing.T, codec runtime.Codec, object runtime.Object) runtime.Object {
	t.Helper()
	encoded, err := runtime.Encode(codec, object)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := runtime.Decode(codec, encoded)
	if err != nil {
		t.Fatalf("%v in %s", err, encoded)
	}
	return decoded
}

func TestStoredValuesDecodeInAnyOrderOfFields(t *testing.T) {
	codec := scheme.StorageCodec(v1alpha1.SchemeGroupVersion)
	const own = `{"kind":"Host","apiVersion":"berth.dev/v1alpha1","metadata":{"name":"h"}}`
	for _, value := range []string{own, `{"metadata":{"name":"h"}, "apiVersion":"berth.dev/v1alpha1", "kind":"Host"}`} {
		decoded, err := runtime.Decode(codec, []byte(value))
		if host, ok := decoded.(*v1alpha1.Host); err != nil || !ok || host.Name != "h" {
			t.Errorf("%s gave %v, %v", value, decoded, err)
		}
	}
	if decoded, err := runtime.Decode(codec, []byte(own[:len(own)-1])); err == nil {
		t.Errorf("a value that was cut short gave %v", decoded)
	}
}
