// Package transport owns the way to a site's agent: it puts the agent's program
// there if need be, starts it, and returns a connection to it. The site is this
// machine, or one that the system's ssh reaches. Start at [Dial].
package transport

import (
	"context"
	"io"
	"net"
	"path"

	"github.com/gridwright/gridwright/internal/host"
)

// A Target is where an agent is to run.
type Target struct {
	// SSH is the destination to give ssh, after Options. Without one the site is
	// this machine.
	SSH     string
	Options []string
	// Summon, for a site on this machine, connects to the agent in dir, or starts program as one.
	Summon func(ctx context.Context, program, dir string, env []string) (net.Conn, error)
	// Login, if set, is the one connection that ssh may use.
	Login *Login
	// LoggedIn, if set, is called once ssh has got in, before the agent is installed.
	LoggedIn func()
	// Askpass is where to keep the program that turns away ssh's questions.
	Askpass string
	// Credentials are set for ssh, as NAME=value.
	Credentials []string
	// Workdir is absolute, or starts with ~/. It holds the programs, and the
	// agent's own directory at the relative path Dir.
	Workdir, Dir string
	// Wary has the directories above Workdir checked too, as those below always are: none
	// may have been planted by another user.
	Wary bool

	// mode, if set, replaces the agent's usual one over SSH.
	mode string
}

// ForSurvey returns the target at which an agent answers one survey, and leaves. It has no
// directory of its own.
func (t Target) ForSurvey() Target {
	t.Dir, t.mode = binDir, "survey"
	return t
}

// A Conn leads to an agent.
type Conn interface {
	io.ReadWriteCloser
	// Complaint returns what the transport has said of the connection's end. Call
	// it after Close.
	Complaint() string
}

// Dial connects to the target's agent. Its errors are [*host.Outage]s.
func Dial(ctx context.Context, programs *Programs, t Target) (Conn, error) {
	if t.SSH == "" {
		return dialLocal(ctx, programs, t)
	}
	return dialSSH(ctx, programs, t)
}

// binDir is where in a Workdir the programs lie, each under its content's name.
const binDir = "bin"

func (p program) pathIn(workdir string) string { return path.Join(workdir, binDir, p.name) }

func outage(step host.Step, err error) error { return &host.Outage{Step: step, Message: err.Error()} }
