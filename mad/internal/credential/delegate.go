package credential

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"
)

// proxyInfo is RFC 3820's ProxyCertInfo.
type proxyInfo struct {
	// Depth is how many more proxies may follow, or -1 for any number.
	Depth  int `asn1:"optional,default:-1"`
	Policy struct {
		Language asn1.ObjectIdentifier
		Text     []byte `asn1:"optional"`
	}
}

var oidInheritAll = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 21, 1}

// clockSkew is how far a server's clock may be behind.
const clockSkew = 5 * time.Minute

// Delegate answers a server's certificate request, in PEM, with an RFC 3820 proxy that
// lasts as long as c, and the chain behind it. No key leaves this machine.
func (c *Credential) Delegate(request []byte) ([]byte, error) {
	if c.Kind != Proxy {
		return nil, errors.New("only a proxy can sign a request for one")
	}
	block, _ := pem.Decode(request)
	if block == nil {
		return nil, errors.New("the server's request for a proxy is not in PEM")
	}
	asked, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("read the server's request for a proxy: %w", err)
	}
	template, err := c.successor()
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, c.chain.Leaf, asked.PublicKey, c.chain.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("sign a proxy: %w", err)
	}
	var answer []byte
	for _, der := range append([][]byte{der}, c.chain.Certificate...) {
		answer = append(answer, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return answer, nil
}

// successor describes a proxy with the rights of c, so that a limited one stays limited.
func (c *Credential) successor() (*x509.Certificate, error) {
	parent, info := c.chain.Leaf, proxyInfo{Depth: -1}
	info.Policy.Language = oidInheritAll
	if isProxy(parent) && !decodes(extension(parent, oidProxyCertInfo), &info) {
		return nil, unusable(c.renewal(), "%s is of a kind older than RFC 3820", c)
	}
	if info.Depth == 0 {
		return nil, unusable("make one with no limit on the path's length", "%s may not be delegated", c)
	}
	info.Depth = max(info.Depth-1, -1)
	serial, err := rand.Int(rand.Reader, big.NewInt(math.MaxInt32))
	if err != nil {
		return nil, err
	}
	serial.Add(serial, big.NewInt(1))
	subject, errName := withCommonName(parent.RawSubject, serial.String())
	value, errInfo := asn1.Marshal(info)
	return &x509.Certificate{
		SerialNumber: serial, RawSubject: subject, NotBefore: time.Now().Add(-clockSkew), NotAfter: c.Expires,
		KeyUsage:        x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtraExtensions: []pkix.Extension{{Id: oidProxyCertInfo, Critical: true, Value: value}},
	}, errors.Join(errName, errInfo)
}

// withCommonName adds a part to a name, and leaves the bytes of the others as they are.
func withCommonName(name []byte, common string) ([]byte, error) {
	var parts []asn1.RawValue
	if _, err := asn1.Unmarshal(name, &parts); err != nil {
		return nil, err
	}
	last, err := asn1.Marshal(pkix.RelativeDistinguishedNameSET{{Type: oidCommonName, Value: common}})
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(append(parts, asn1.RawValue{FullBytes: last}))
}
