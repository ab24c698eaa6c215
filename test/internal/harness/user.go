package harness

import (
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// User is an identity and the server that it talks to.
type User struct {
	// Kubeconfig is the path of a kubeconfig file.
	Kubeconfig string
	// Config says the same, with no client-side rate limit.
	Config *rest.Config
}

// LoadUser reads a kubeconfig file.
func LoadUser(kubeconfig string) (*User, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return &User{Kubeconfig: kubeconfig, Config: config}, nil
}

// At returns the same identity talking to another server that the same authority vouches for, such
// as a replica of berth in a Cluster.
func (u *User) At(t T, url string) *User {
	t.Helper()
	return newUser(t, url, u.Config.CAData, &clientcmdapi.AuthInfo{
		ClientCertificateData: u.Config.CertData,
		ClientKeyData:         u.Config.KeyData,
		Token:                 u.Config.BearerToken,
	})
}

func newUser(t T, url string, ca []byte, credentials *clientcmdapi.AuthInfo) *User {
	t.Helper()
	const name = "test"
	file := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: url, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: credentials},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, file))
	user, err := LoadUser(file)
	Must(t, err)
	return user
}
