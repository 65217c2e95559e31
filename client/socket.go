package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/internal/home"
)

// A socket is the way to a daemon on this machine.
type socket struct {
	home home.Dir
	// start is [Options.Start].
	start string
}

func (s socket) passive() way { return socket{home: s.home} }

func (s socket) dial(ctx context.Context) (net.Conn, error) {
	if s.home.IsShared() {
		return s.dialShared(ctx)
	}
	conn, err := home.Dial(ctx, s.home.Socket())
	if home.Absent(err) {
		conn, err = s.summon(ctx)
	}
	if err != nil {
		return nil, err
	}
	return vetted(conn, func(uid int) error {
		if uid == os.Geteuid() { // another's would refuse each request, but only once it had seen the caller's keys
			return nil
		}
		return &Error{Code: Denied, Message: fmt.Sprintf("the daemon in %s serves only user %d; set GW_HOME to a directory of your own", s.home, uid)}
	})
}

// vetted returns the connection if root listens there, or a user whom check lets pass.
func vetted(conn net.Conn, check func(uid int) error) (net.Conn, error) {
	uid, err := home.PeerUID(conn.(*net.UnixConn))
	if err == nil && uid != 0 {
		err = check(uid)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// dialShared sends nothing to a daemon that is not root's.
func (s socket) dialShared(ctx context.Context) (net.Conn, error) {
	if err := s.home.CheckMark(); err != nil {
		return nil, err
	}
	conn, err := home.Dial(ctx, s.home.Socket())
	// A daemon that is starting has its socket a moment before it opens it to all.
	if home.Absent(err) || errors.Is(err, fs.ErrPermission) && exists(s.home.Socket()) {
		return nil, downError(fmt.Sprintf("the site's shared daemon, in %s, is down or runs on another node; root starts it", s.home))
	}
	if err != nil {
		return nil, err
	}
	return vetted(conn, func(uid int) error {
		return fmt.Errorf("a process of user %d listens on %s, and a shared daemon is root's; tell the site's administrator", uid, s.home.Socket())
	})
}

func (s socket) summon(ctx context.Context) (net.Conn, error) {
	if s.start == "" {
		if err := s.home.CheckOwner(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w in %s", ErrNoDaemon, s.home)
	}
	program, err := findProgram(s.start)
	if err != nil {
		return nil, fmt.Errorf("no daemon is running in %s, and none can be started: %w; put gw in PATH, or run gw daemon", s.home, err)
	}
	if err := s.home.Create(); err != nil {
		return nil, err
	}
	conn, err := s.home.Daemon(program).Summon(ctx)
	if err != nil {
		return nil, fmt.Errorf("start the daemon: %w", err)
	}
	return conn, nil
}

// findProgram returns an absolute path, since the daemon starts in another directory.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (socket) request(ctx context.Context, method, path string, payload []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://gwd"+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(home.CredentialsHeader, home.FindCredentials(os.LookupEnv).Header())
	return req, nil
}

// stopped goes by the socket, which a daemon removes when it is stopped on purpose.
func (s socket) stopped() bool { return !exists(s.home.Socket()) }

func (s socket) pause(ctx context.Context) error {
	if err := sleep(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	_, err := os.Stat(string(s.home))
	return err
}

func (s socket) vacant() (bool, error) {
	locked, err := s.home.Locked()
	if errors.Is(err, fs.ErrPermission) {
		// The lock is root's. The daemon removes this file just before it lets go.
		return !exists(s.home.Owner()), nil
	}
	return !locked && err == nil, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
