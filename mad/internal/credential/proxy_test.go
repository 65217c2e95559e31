package credential

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

func TestAProxyIsFoundInItsUsualPlace(t *testing.T) {
	ca, path := testbed.NewAuthority(t), ownFile(ownTemp(t), "x509up_u")
	_, err := User{}.proxy(nil)
	wantProblem(t, err, Missing, "there is no proxy at "+path+"; make a proxy with voms-proxy-init")

	ca.User.WriteProxy(path, time.Hour)
	c, err := User{}.proxy(nil)
	must(t, err)
	if left := time.Until(c.Expires).Round(time.Minute); c.Subject != "/O=Test/CN=user" || c.Path != path || left != time.Hour {
		t.Errorf("got %s of %s, for %s", c, c.Subject, left)
	}
	wantProblem(t, c.Check(c.Expires), Expired, "renew it with")

	_, err = User{Home: "/dev/null", Env: []string{"X509_USER_PROXY=~/other"}}.proxy(nil)
	wantProblem(t, err, Missing, "/dev/null/other")

	must(t, os.Chmod(path, 0o640))
	_, err = User{}.proxy(nil)
	wantProblem(t, err, Unusable, "open to other accounts")
	if os.Chmod(path, 0o600) == nil && os.Chown(path, os.Geteuid()+1, -1) == nil { // as root can
		_, err = User{}.proxy(nil)
		wantProblem(t, err, Unusable, "not to you")
	}
	must(t, os.Remove(path))
	must(t, syscall.Mkfifo(path, 0o600))
	_, err = User{}.proxy(nil)
	wantProblem(t, err, Unusable, "no plain file")
}

func TestNoPartOfAProxyPassesForOne(t *testing.T) {
	whole := strings.TrimSpace(contentOf(t, testbed.NewAuthority(t).ProxyFile))
	for end := range len(whole) {
		if end%97 != 0 && !strings.HasSuffix(whole[:end], "-\n") {
			continue
		}
		if _, err := parseProxy([]byte(whole[:end])); err == nil {
			t.Errorf("the first %d of %d bytes pass", end, len(whole))
		}
	}
}

func marshal[T any](t *testing.T, id asn1.ObjectIdentifier, value T) pkix.Extension {
	der, err := asn1.Marshal(value)
	must(t, err)
	return pkix.Extension{Id: id, Critical: id.Equal(oidProxyCertInfo), Value: der}
}

func TestAProxyEndsWithItsEarliestPart(t *testing.T) {
	type validity struct {
		From, To time.Time `asn1:"generalized"`
	}
	type info struct {
		Version, Holder, Issuer, Algorithm, Serial int
		Validity                                   validity
		Attributes                                 int
	}
	type certificate struct{ Info info }
	ca, now := testbed.NewAuthority(t), time.Now().UTC()
	member := marshal(t, oidVOMS, struct{ List []certificate }{[]certificate{{info{Validity: validity{now, now.Add(2 * time.Hour)}}}}})
	for _, c := range []struct {
		lifetime, want time.Duration
		extensions     []pkix.Extension
	}{
		{lifetime: 1000 * time.Hour, want: 30 * 24 * time.Hour}, // the user's own certificate
		{12 * time.Hour, 2 * time.Hour, []pkix.Extension{member}},
		{time.Hour, time.Hour, []pkix.Extension{member}},
		{time.Hour, time.Hour, []pkix.Extension{marshal(t, oidVOMS, "garbage")}},
	} {
		ca.User.WriteProxy(ca.ProxyFile, c.lifetime, c.extensions...)
		proxy, err := User{Env: ca.Env()}.proxy(nil)
		must(t, err)
		if got := proxy.Expires.Sub(now).Round(time.Hour); got != c.want {
			t.Errorf("a proxy for %s lasts %s, want %s", c.lifetime, got, c.want)
		}
	}
}

func request(t *testing.T) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "somebody else"}}, key)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
}

func TestOpenSSLAcceptsADelegation(t *testing.T) {
	testbed.Need(t, "openssl")
	ca := testbed.NewAuthority(t)
	c, err := User{Env: ca.Env()}.proxy(nil)
	must(t, err)
	chain, err := c.Delegate(request(t))
	must(t, err)
	path := write(t, filepath.Join(t.TempDir(), "chain"), string(chain))
	said, err := exec.CommandContext(t.Context(), "openssl", "verify", "-allow_proxy_certs", "-CApath", ca.CertDir, "-untrusted", path, path).CombinedOutput()
	if err != nil || strings.Contains(string(chain), "KEY-----") {
		t.Errorf("%v: %s\n%s", err, said, chain)
	}
	for _, bad := range []string{"", "<html>", string(chain)} {
		if _, err := c.Delegate([]byte(bad)); err == nil {
			t.Errorf("it has signed %.20q", bad)
		}
	}
}

func TestADelegationWidensNothing(t *testing.T) {
	ca := testbed.NewAuthority(t)
	delegate := func(parent proxyInfo) ([]byte, *Credential, error) {
		ca.User.WriteProxy(ca.ProxyFile, time.Hour, marshal(t, oidProxyCertInfo, parent))
		c, err := User{Env: ca.Env()}.proxy(nil)
		must(t, err)
		chain, err := c.Delegate(request(t))
		return chain, c, err
	}
	limited := proxyInfo{Depth: 1}
	limited.Policy.Language = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 3536, 1, 1, 1, 9}
	chain, parent, err := delegate(limited)
	must(t, err)
	cert, err := x509.ParseCertificate(unwrapPEM(chain))
	must(t, err)
	var got proxyInfo
	if !decodes(extension(cert, oidProxyCertInfo), &got) || got.Depth != 0 || !got.Policy.Language.Equal(limited.Policy.Language) || !cert.NotAfter.Equal(parent.Expires) {
		t.Errorf("got %+v until %s", got, cert.NotAfter)
	}
	_, _, err = delegate(got)
	wantProblem(t, err, Unusable, "may not be delegated")
}
