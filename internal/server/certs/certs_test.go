package certs

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	certutil "k8s.io/client-go/util/cert"
)

const day = 24 * time.Hour

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func anAuthority(t *testing.T) *authority {
	t.Helper()
	a, err := newAuthority("test", epoch, defaultLifetime)
	must(t, err)
	return a
}

func verify(leaf, bundle []byte, at time.Time) error {
	roots, err := certutil.NewPoolFromBytes(bundle)
	if err != nil {
		return err
	}
	parsed, err := certutil.ParseCertsPEM(leaf)
	if err != nil {
		return err
	}
	_, err = parsed[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: "berth.example", CurrentTime: at})
	return err
}

// Over three years, either the aggregator or a replica may be 80 days behind the other.
func TestRotationOverlaps(t *testing.T) {
	const days, lag = 3 * 365, 80
	var stored keyPair
	var bundles, leaves [days][]byte
	issuers := map[string]bool{}
	for today := range days {
		now := epoch.Add(time.Duration(today) * day)
		set, err := parseAuthorities(stored)
		must(t, err)
		set, err = set.renewed("test", now, defaultLifetime)
		must(t, err)
		if len(set) > 2 {
			t.Fatalf("day %d: %d authorities are kept", today, len(set))
		}
		issuer := set.active(now, defaultLifetime)
		leaf, err := issuer.issue("berth", []string{"berth.example"}, x509.ExtKeyUsageServerAuth)
		must(t, err)
		stored = set.encode()
		bundles[today], leaves[today], issuers[string(issuer.cert)] = stored.cert, leaf.cert, true

		earlier := max(0, today-lag)
		if err := verify(leaves[today], bundles[earlier], now); err != nil {
			t.Fatalf("day %d: the bundle of day %d refuses today's certificate: %v", today, earlier, err)
		}
		if err := verify(leaves[earlier], bundles[today], now); err != nil {
			t.Fatalf("day %d: today's bundle refuses the certificate of day %d: %v", today, earlier, err)
		}
	}
	if len(issuers) != 6 {
		t.Errorf("%d authorities signed in three years, want 6", len(issuers))
	}
}

func TestAnExpiredAuthorityIsReplaced(t *testing.T) {
	now := epoch.Add(2 * defaultLifetime)
	set, err := authorities{anAuthority(t)}.renewed("test", now, defaultLifetime)
	must(t, err)
	if len(set) != 1 || set[0].remaining(now) != defaultLifetime {
		t.Errorf("got %d authorities, the first with %v left; want one new one", len(set), set[0].remaining(now))
	}
}

func TestADamagedSecretIsReported(t *testing.T) {
	a, b := anAuthority(t), anAuthority(t)
	leaf, err := a.issue("berth", nil)
	must(t, err)
	for want, stored := range map[string]keyPair{
		"ca.crt: not PEM":                {cert: []byte("text"), key: a.key},
		"ca.key: not PEM":                {cert: a.cert, key: []byte("text")},
		"ca.key has 0 keys":              {cert: a.cert},
		"does not match":                 {cert: a.cert, key: b.key},
		"is not a certificate authority": leaf,
	} {
		if _, err := parseAuthorities(stored); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	type options interface {
		AddFlags(*pflag.FlagSet)
		Validate() error
	}
	for _, c := range []struct {
		options    options
		args, want string
	}{
		{&ServingOptions{}, "--serving-ca-secret=ca", "--serving-ca-secret"},
		{&ServingOptions{}, "--serving-ca-secret=a/b/c", "--serving-ca-secret"},
		{&ServingOptions{}, "--serving-ca-secret=a/b --serving-ca-lifetime=-1h", "--serving-ca-lifetime"},
		{&ServingOptions{}, "--serving-ca-secret=a/b --serving-cert-hosts=", "--serving-cert-hosts"},
		{&ServingOptions{}, "--serving-ca-secret=a/b --serving-cert-hosts=a:443", "--serving-cert-hosts"},
		{&Files{}, "--dir=d", "--ca-secret"},
		{&Files{}, "--ca-secret=a/b", "--dir"},
		{&Files{}, "--ca-secret=a/b --dir=d --hosts=::1,$(POD_IP)", `--hosts: "$(POD_IP)"`},
	} {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		c.options.AddFlags(flags)
		must(t, flags.Parse(strings.Fields(c.args)))
		if err := c.options.Validate(); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got error %v, want one about %s", c.args, err, c.want)
		}
	}
}
