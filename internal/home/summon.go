package home

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// A Server is a program that listens on a unix socket and outlives whoever
// started it: the daemon, or an agent.
type Server struct {
	Socket string
	// StartLock is a file that lets one of many callers start the server.
	StartLock string
	// Stderr is the file that takes the server's standard error.
	Stderr string
	// Command returns the command that runs the server.
	Command func() *exec.Cmd
}

// Daemon returns the directory's daemon, as the program at an absolute path runs it.
func (d Dir) Daemon(program string, flags ...string) Server {
	return Server{Socket: d.Socket(), StartLock: d.StartLock(), Stderr: d.Stderr(), Command: func() *exec.Cmd {
		cmd := exec.Command(program, append([]string{"daemon"}, flags...)...) //nolint:noctx // the daemon outlives its starter
		// The program goes by its name, and this may be a link such as gwsubmit.
		cmd.Args[0] = "gw"
		cmd.Env = append(os.Environ(), "GW_HOME="+string(d), ServerVariable+"=", TokenVariable+"=")
		return cmd
	}}
}

const (
	startTimeout = 2 * time.Minute
	startPoll    = 2 * time.Millisecond
)

// Delegate starts a server in this process's stead, and returns once it listens. Only
// the C library sets it: its process is another program's, and must get no children.
var Delegate func(server *exec.Cmd) error

// Summon connects to the server, and starts it first if nothing listens. If
// the server exits instead of listening, the error is what it printed.
func (s Server) Summon(ctx context.Context) (net.Conn, error) {
	if conn, err := Dial(ctx, s.Socket); !Absent(err) {
		return conn, err
	}
	if Delegate != nil {
		if err := Delegate(s.Command()); err != nil {
			return nil, err
		}
		return Dial(ctx, s.Socket)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	lock := flock.New(s.StartLock)
	if _, err := lock.TryLockContext(ctx, 5*startPoll); err != nil {
		return nil, fmt.Errorf("lock %s: %w", s.StartLock, err)
	}
	defer lock.Close()
	if conn, err := Dial(ctx, s.Socket); !Absent(err) {
		return conn, err
	}
	exited, err := s.start()
	if err != nil {
		return nil, err
	}
	for pause := startPoll; ; pause = min(pause+startPoll/2, 100*time.Millisecond) {
		var exit *os.ProcessState
		select {
		case exit = <-exited:
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("nothing listens on %s: %w; see %s", s.Socket, ctx.Err(), s.Stderr)
		}
		// Even after an exit: ours may have yielded to one started by hand.
		if conn, err := Dial(ctx, s.Socket); !Absent(err) {
			return conn, err
		}
		if exit != nil {
			return nil, s.lastWords(exit)
		}
	}
}

// start runs the server in a session of its own, out of reach of the caller's
// terminal. The channel yields when it exits, which may be long after anybody cares.
func (s Server) start() (<-chan *os.ProcessState, error) {
	stderr, err := os.OpenFile(s.Stderr, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd := s.Command()
	cmd.Dir = "/"
	cmd.Stderr = stderr
	cmd.ExtraFiles = closedFiles()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan *os.ProcessState, 1)
	go func() {
		_ = cmd.Wait() // ProcessState tells the same
		exited <- cmp.Or(cmd.ProcessState, new(os.ProcessState))
	}()
	return exited, nil
}

// lastWords says why the server has exited in place of listening.
func (s Server) lastWords(exit *os.ProcessState) error {
	if said := Said(s.Stderr); said != "" {
		return errors.New(said)
	}
	// On a full disk it could not say why. The same write will.
	return cmp.Or(os.WriteFile(s.Stderr, []byte("\n"), 0o600), errors.New(exit.String()))
}

// Said returns what the latest server to be summoned has printed to its [Server.Stderr].
func Said(stderr string) string {
	said, _ := os.ReadFile(stderr) // with none to read, it said nothing
	return string(bytes.TrimPrefix(bytes.TrimSpace(said), []byte("gw: ")))
}

// closedFiles returns the ExtraFiles that close in a child whatever this process
// has inherited. A server that kept its starter's pipe or lock would keep it for good.
func closedFiles() []*os.File {
	highest := 2
	open, _ := os.ReadDir("/dev/fd") // where it is absent, nothing can be done
	for _, e := range open {
		fd, _ := strconv.Atoi(e.Name())
		highest = max(highest, fd)
	}
	return make([]*os.File, highest-2)
}

// Absent reports whether err, from [Dial], means that nothing listens.
func Absent(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)
}
