package operations_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"berth.dev/berth/test/internal/harness"
)

// encryptionConfig is the manual's example with these providers.
func encryptionConfig(t *testing.T, providers ...string) []byte {
	return []byte(documented(t, "operations.md", `(?s)(apiVersion: apiserver.config.k8s.io.*?providers:)`) + " [" +
		strings.Join(providers, ",") + "]")
}

func key(name string) string {
	return fmt.Sprintf("{secretbox: {keys: [{name: %s, secret: %s}]}}", name,
		base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%32s", name)))
}

func expectAllSealedWith(t *testing.T, etcd *clientv3.Client, keyName string) {
	t.Helper()
	stored, err := etcd.Get(t.Context(), "/berth/", clientv3.WithPrefix())
	harness.Must(t, err)
	var resources []string
	for _, pair := range stored.Kvs {
		path, value := strings.Split(string(pair.Key), "/"), string(pair.Value)
		if path[2] == "format" || path[2] == "origin" || value == "" || path[3] == "tokenoffsets" {
			continue
		}
		resources = append(resources, path[3])
		if !strings.Contains(value, "k8s:enc:secretbox:v1:"+keyName+":") || strings.Contains(value, "metadata") {
			t.Errorf("%s is not sealed with %s: %.60q", pair.Key, keyName, value)
		}
	}
	const all = "claimrecords claims hosts members membersecrets pods pools events"
	if got := strings.Join(slices.Compact(resources), " "); got != all {
		t.Errorf("etcd holds only %s", got)
	}
}

func TestEncryptionCoversEveryWriteAndItsKeyCanBeRotated(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	stored := etcdClient(t, etcd)
	// Objects that users may not change must be rewritten too.
	const metadata = `"apiVersion":"berth.dev/v1alpha1","metadata":{"name":"mirrored","uid":"u","generation":1,` +
		`"creationTimestamp":"2026-01-01T00:00:00Z"`
	for key, value := range map[string]string{
		"hosts/mirrored": `{"kind":"Host",` + metadata + `},"status":{"nodeUID":"n"}}`,
		"pods/cluster/mirrored": `{"kind":"Pod",` + metadata +
			`,"namespace":"cluster"},"status":{"phase":"Failed","clusterPod":{"name":"mirrored","uid":"p",` +
			`"delivery":"Released"}}}`,
	} {
		_, err := stored.Put(t.Context(), "/berth/objects/"+key, value)
		harness.Must(t, err)
	}
	config := harness.WriteFile(t, "encryption.yaml", encryptionConfig(t, key("old"), "{identity: {}}"))
	s := start(t, harness.BerthOptions{Etcd: etcd, Flags: []string{"--encryption-provider-config=" + config}})
	configure := func(providers ...string) {
		s.Stop(t)
		harness.Must(t, os.WriteFile(config, encryptionConfig(t, providers...), 0o600))
	}
	rewriteAll := func() {
		harness.Eventually(t, "a rewrite without conflicts", func() error {
			result := s.Exec(t, "", "sh", "-c", documented(t, "operations.md", `(kubectl get berth.*replace -f -)`))
			return reply{code: result.Code, body: result.Stderr}.is(0)
		})
	}
	rewriteAll()

	s.populate()
	s.expect("POST", members+"/member/secrets", `{"data":{"password":"hunter2"}}`, 201)
	s.claim("ended")
	s.expect("DELETE", claims+"/ended", "", 200)
	s.claim("held")
	s.expectHostFull()
	s.await("GET", events, "", 200, "BindingRefused")
	expectAllSealedWith(t, stored, "old")

	configure(key("new"))
	expectNoStart(t, s.Berth, "decrypting", "/berth/objects/", "--encryption-provider-config")

	configure(key("new"), key("old"))
	s.Start(t)
	rewriteAll()
	expectAllSealedWith(t, stored, "new")

	configure(key("new"))
	s.Start(t)
	s.expectHostFull()
	s.expect("GET", claims+"/held", "", 200, `"member":"member"`)
}
