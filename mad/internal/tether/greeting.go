package tether

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

var errStranger = errors.New("the far end does not hold the site's secret")

// A greeting is how one door and its pilots know each other.
type greeting struct {
	// The passwords pass in the clear. Whoever overhears them gains only a try at TLS.
	pilotSays, doorSays []byte
	config              *tls.Config
}

func newGreeting(s secret, nonce string) (*greeting, error) {
	key := ed25519.NewKeyFromSeed(s.derive("key"))
	public := key.Public().(ed25519.PublicKey)
	blank := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, public, key)
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	return &greeting{
		pilotSays: s.derive("pilot " + nonce),
		doorSays:  s.derive("door " + nonce),
		config: &tls.Config{
			MinVersion:   tls.VersionTLS13,
			Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
			ClientAuth:   tls.RequireAnyClientCert,
			// Names and dates mean nothing here. Each end proves that it has the one key.
			InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
					return errStranger
				}
				return nil
			},
			SessionTicketsDisabled:      true,
			DynamicRecordSizingDisabled: true, // on files, each record costs an open and a close
		},
	}, nil
}

func (s secret) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, s[:])
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Each step of a greeting closes the line if it fails, or if ctx ends first.

// call is the pilot's first step.
func (g *greeting) call(ctx context.Context, l line) error {
	return step(ctx, l, func() error {
		if _, err := l.Write(g.pilotSays); err != nil {
			return err
		}
		return expect(l, g.doorSays)
	})
}

// answer is the door's first step.
func (g *greeting) answer(ctx context.Context, l line) error {
	return step(ctx, l, func() error {
		if err := expect(l, g.pilotSays); err != nil {
			return err
		}
		_, err := l.Write(g.doorSays)
		return err
	})
}

// secure is the second step of both. side is [tls.Client] or [tls.Server].
func (g *greeting) secure(ctx context.Context, l line, side func(net.Conn, *tls.Config) *tls.Conn) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	secured := side(netConn{l}, g.config)
	if err := step(ctx, l, secured.Handshake); err != nil {
		return nil, err
	}
	return newConn(l, secured), nil
}

// admitted is the door's first word over TLS. The handshake ends at the pilot before it
// does at the door, which may yet have to drop it from its lobby.
var admitted = []byte{1}

// enter is all that follows the pilot's first step.
func (g *greeting) enter(ctx context.Context, l line) (*conn, error) {
	c, err := g.secure(ctx, l, tls.Client)
	if err != nil {
		return nil, err
	}
	if err := step(ctx, l, func() error { return expect(c, admitted) }); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func step(ctx context.Context, l line, do func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = l.Close() })
	err := do()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = l.Close()
	}
	return err
}

func expect(r io.Reader, password []byte) error {
	heard := make([]byte, len(password))
	if _, err := io.ReadFull(r, heard); err != nil {
		return err
	}
	if !hmac.Equal(heard, password) {
		return errStranger
	}
	return nil
}

// A netConn gives a line the methods that crypto/tls asks for, and that we never have it call.
type netConn struct{ line }

func (netConn) LocalAddr() net.Addr              { return nil }
func (netConn) RemoteAddr() net.Addr             { return nil }
func (netConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (netConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (netConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
