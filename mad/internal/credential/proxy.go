package credential

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// proxy returns the user's X.509 proxy, which may have expired. That is known if the file still
// holds it, as a key is slow to check. Its error is an [*Error].
func (u User) proxy(known *Credential) (*Credential, error) {
	var text []byte
	var err error
	path := u.path(proxyVariable)
	if path != "" {
		text, err = readNamed(proxyVariable, path, private)
	} else {
		path = ownFile(sharedTemp, "x509up_u")
		text, err = readFile(path, private)
	}
	if err != nil {
		return nil, readError(Proxy, path, err)
	}
	if known != nil && known.Path == path && known.Version == versionOf(text) {
		return known, nil
	}
	c, err := parseProxy(text)
	if err != nil {
		return nil, unusable("make one with "+makers[Proxy], "%s is no proxy: %v", path, err)
	}
	c.Path = path
	return c, nil
}

// parseProxy reads the newest certificate, its key, and those that lead back to the user's own.
func parseProxy(text []byte) (*Credential, error) {
	pair, err := tls.X509KeyPair(text, text)
	if err != nil {
		return nil, errors.New("it lacks a certificate, or that certificate's unencrypted key")
	}
	c := &Credential{Kind: Proxy, Version: versionOf(text), chain: &pair}
	var attributesEnd time.Time
	for _, der := range pair.Certificate {
		cert, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		c.Expires = job.Earlier(c.Expires, cert.NotAfter)
		attributesEnd = cmp.Or(attributesEnd, vomsEnd(cert)) // servers heed only the newest
		if !isProxy(cert) {
			c.Subject, c.Expires = slashed(cert.Subject), job.Earlier(c.Expires, attributesEnd)
			return c, nil
		}
	}
	return nil, errors.New("it lacks the user's own certificate")
}

var (
	oidCommonName     = asn1.ObjectIdentifier{2, 5, 4, 3}
	oidProxyCertInfo  = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 14}
	oidDraftProxyInfo = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 3536, 1, 222}
	oidVOMS           = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 8005, 100, 100, 5}
)

// isProxy knows Globus's older kinds too. The oldest has only its name to tell: its issuer's, and CN=proxy.
func isProxy(cert *x509.Certificate) bool {
	var subject, issuer asn1.RawValue
	if !decodes(cert.RawSubject, &subject) || !decodes(cert.RawIssuer, &issuer) {
		return false
	}
	longer := len(cert.Subject.Names) == len(cert.Issuer.Names)+1 && bytes.HasPrefix(subject.Bytes, issuer.Bytes)
	return extension(cert, oidProxyCertInfo) != nil || extension(cert, oidDraftProxyInfo) != nil ||
		longer && strings.HasSuffix(cert.Subject.CommonName, "proxy")
}

func decodes[T any](der []byte, into *T) bool {
	_, err := asn1.Unmarshal(der, into)
	return err == nil
}

func extension(cert *x509.Certificate, id asn1.ObjectIdentifier) []byte {
	if i := slices.IndexFunc(cert.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(id) }); i >= 0 {
		return cert.Extensions[i].Value
	}
	return nil
}

// vomsEnd returns when the first of a certificate's VOMS attribute certificates (RFC 5755)
// expires, or zero. The user is then no member of the VO, however long the proxy lasts.
func vomsEnd(cert *x509.Certificate) (end time.Time) {
	var voms struct {
		Certificates []struct {
			Info struct {
				Version, Holder, Issuer, Algorithm, Serial asn1.RawValue
				Validity                                   struct{ NotBefore, NotAfter time.Time }
			}
		}
	}
	if decodes(extension(cert, oidVOMS), &voms) {
		for _, c := range voms.Certificates {
			end = job.Earlier(end, c.Info.Validity.NotAfter)
		}
	}
	return end
}

var partNames = map[string]string{
	"2.5.4.3": "CN", "2.5.4.5": "serialNumber", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC", "1.2.840.113549.1.9.1": "emailAddress",
}

// slashed writes a name as grids do: /DC=org/O=Lab/CN=Ada.
func slashed(name pkix.Name) string {
	var text strings.Builder
	for _, part := range name.Names {
		fmt.Fprintf(&text, "/%s=%v", cmp.Or(partNames[part.Type.String()], part.Type.String()), part.Value)
	}
	return text.String()
}
