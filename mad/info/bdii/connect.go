package bdii

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"

	ber "github.com/go-asn1-ber/asn1-ber"
	"github.com/go-ldap/ldap/v3"
)

var defaultPorts = map[string]string{"ldap": "2170", "ldaps": ldap.DefaultLdapsPort}

// connect opens a connection, with TLS if that is asked for, which closes when ctx ends.
// go-ldap's own dialling takes no context, and would put TLS above the sieve.
func (s Settings) connect(ctx context.Context, server string, patience time.Duration) (net.Conn, error) {
	address, err := url.Parse(server)
	if err != nil || defaultPorts[address.Scheme] == "" || address.Hostname() == "" {
		return nil, errors.New("not a URL like ldap://host:2170 or ldaps://host")
	}
	dialer := net.Dialer{Timeout: patience}
	socket, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), defaultPorts[address.Scheme])))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn := impatient{socket, patience}
	if address.Scheme == "ldap" {
		if !s.StartTLS {
			return conn, nil
		}
		if err := startTLS(conn); err != nil {
			return nil, fmt.Errorf("StartTLS: %w", err)
		}
	}
	roots, err := readRoots(s.CAPath)
	if err != nil {
		return nil, fmt.Errorf("ca_path: %w", err)
	}
	secure := tls.Client(conn, &tls.Config{ServerName: address.Hostname(), RootCAs: roots})
	if err = secure.HandshakeContext(ctx); errors.Is(err, io.EOF) {
		err = errors.New("it hung up on TLS; a plain port needs ldap://, with start_tls if it offers that")
	}
	return secure, err
}

// An impatient connection fails when its peer has been silent for too long.
type impatient struct {
	net.Conn
	patience time.Duration
}

func (c impatient) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err // without the local port, which is new each time
	}
	return n, err
}

// startTLS asks the server to expect a handshake: RFC 4511, section 4.14.
func startTLS(conn net.Conn) error {
	operation := ber.Encode(ber.ClassApplication, ber.TypeConstructed, ldap.ApplicationExtendedRequest, nil, "")
	operation.AppendChild(ber.NewString(ber.ClassContext, ber.TypePrimitive, 0, "1.3.6.1.4.1.1466.20037", ""))
	request := ber.NewSequence("")
	request.AppendChild(ber.NewInteger(ber.ClassUniversal, ber.TypePrimitive, ber.TagInteger, 1, ""))
	request.AppendChild(operation)
	if _, err := conn.Write(request.Bytes()); err != nil {
		return err
	}
	response, err := ber.ReadPacket(io.LimitReader(conn, maxMessageBytes))
	if err != nil {
		return err
	}
	return ldap.GetLDAPError(response)
}

// certificateName fits the certificates in a directory, which also holds revocation lists
// and signing policies. A number is the ending of OpenSSL's hashed names.
var certificateName = regexp.MustCompile(`\.(pem|crt|\d+)$`)

// readRoots returns the certificates in a file or directory, or nil for the system's.
func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	files := []string{path}
	if stat.IsDir() {
		if files, err = certificateFiles(path); err != nil {
			return nil, err
		}
	}
	roots, found := x509.NewCertPool(), false
	problem := fmt.Errorf("%s holds no certificate in PEM form", path)
	for _, file := range files {
		// A link that leads nowhere, or a pipe, must not cost the other authorities.
		if stat, err := os.Stat(file); err != nil || !stat.Mode().IsRegular() {
			continue
		}
		text, err := os.ReadFile(file)
		problem = cmp.Or(err, problem)
		found = roots.AppendCertsFromPEM(text) || found
	}
	if !found {
		return nil, problem
	}
	return roots, nil
}

func certificateFiles(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if certificateName.MatchString(entry.Name()) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files, err
}
