package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
)

// Endpoint is where a client reaches a standalone server.
type Endpoint struct {
	URL string `json:"url"`
	// Certificate is the serving certificate, followed by its chain.
	Certificate string `json:"certificate"`
}

// Kubeconfig returns one for a token.
func (e Endpoint) Kubeconfig(user, token, namespace string) ([]byte, error) {
	const name = "berth"
	serverName, err := e.serverName()
	if err != nil {
		return nil, err
	}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: e.URL, TLSServerName: serverName, CertificateAuthorityData: []byte(e.Certificate)},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user, Namespace: namespace}},
		CurrentContext: name,
	})
}

// serverName is empty if the certificate names the URL's host. An operator's own may have only a public name.
func (e Endpoint) serverName() (string, error) {
	chain, err := certutil.ParseCertsPEM([]byte(e.Certificate))
	if err != nil {
		return "", err
	}
	parsed, err := url.Parse(e.URL)
	if err != nil || chain[0].VerifyHostname(parsed.Hostname()) == nil || len(chain[0].DNSNames) == 0 {
		return "", err
	}
	return strings.Replace(chain[0].DNSNames[0], "*", "berth", 1), nil
}

// At gives the same server by another URL, which its certificate must name.
func (e Endpoint) At(server string) (Endpoint, error) {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" {
		return Endpoint{}, fmt.Errorf("%q is not an https URL", server)
	}
	chain, err := certutil.ParseCertsPEM([]byte(e.Certificate))
	if err != nil {
		return Endpoint{}, err
	}
	if chain[0].VerifyHostname(parsed.Hostname()) != nil {
		return Endpoint{}, fmt.Errorf(
			"the server's certificate does not name %q: add it to --serving-cert-hosts of berth serve", parsed.Hostname())
	}
	return Endpoint{server, e.Certificate}, nil
}

const kubeconfigName = "kubeconfig"

func endpointFile(dataDir string) string { return filepath.Join(dataDir, "endpoint.json") }

// HasRunOn reports whether a standalone server has ever started on a data directory.
func HasRunOn(dataDir string) bool {
	_, err := os.Stat(filepath.Join(dataDir, kubeconfigName))
	return !errors.Is(err, fs.ErrNotExist)
}

// LastEndpoint is where the last server on a data directory could be reached from other machines, if at all.
// Before the first, it is where one without flags will be.
func LastEndpoint(dataDir string) (Endpoint, error) {
	var e Endpoint
	content, err := os.ReadFile(endpointFile(dataDir))
	if err == nil {
		return e, json.Unmarshal(content, &e)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return e, err
	}
	certificate, _, err := storedPair(dataDir)
	return Endpoint{httpsURL(loopback.String(), defaultPort), string(certificate)}, err
}

func httpsURL(host string, port int) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

func (s *server) kubeconfigPath() string { return filepath.Join(s.dataDir, kubeconfigName) }

// url is where a client on this machine reaches the server.
func (s *server) url() string {
	serving := s.options.generic.SecureServing
	if serving.BindAddress.IsUnspecified() {
		return httpsURL(loopback.String(), serving.BindPort)
	}
	return httpsURL(serving.BindAddress.String(), serving.BindPort)
}

// writeKubeconfig writes the administrator's, and records the endpoint for those of users.
func (s *server) writeKubeconfig(url string) (string, error) {
	serving := s.options.generic.SecureServing
	certificate, _ := s.config.SecureServing.Cert.CurrentCertKeyContent()
	local := Endpoint{url, string(certificate)}
	public := local
	if hosts := s.givenHosts(); serving.BindAddress.IsUnspecified() && len(hosts) > 0 {
		public.URL = httpsURL(hosts[0], serving.BindPort)
	}
	record, err := json.Marshal(public)
	if err != nil {
		return "", err
	}
	if err := writePrivate(endpointFile(s.dataDir), record); err != nil {
		return "", err
	}
	content, err := local.Kubeconfig("berth", string(s.token), "default")
	if err != nil {
		return "", err
	}
	return s.kubeconfigPath(), writePrivate(s.kubeconfigPath(), content)
}
