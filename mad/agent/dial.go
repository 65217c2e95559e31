package agent

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"

	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// Dial connects to the agent that serves dir on this node. If there is none, it
// starts program as one, with the environment env.
func Dial(ctx context.Context, program, dir string, env []string) (net.Conn, error) {
	l, err := newLayout(dir)
	if err != nil {
		return nil, err
	}
	return home.Server{
		Socket:    l.ofNode("sock"),
		StartLock: l.ofNode("start"),
		Stderr:    l.ofNode("log"),
		Command: func() *exec.Cmd {
			cmd := exec.Command(program, "agent", "serve", l.root) //nolint:noctx // the agent outlives this call
			cmd.Env = env
			return cmd
		},
	}.Summon(ctx)
}

// attach joins standard input and output, which are an SSH session's, to the
// agent.
func attach(ctx context.Context, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	conn, err := Dial(ctx, self, dir, os.Environ())
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := fmt.Fprintln(os.Stdout, wire.Attached); err != nil {
		return err
	}
	ended := make(chan error, 2)
	relay := func(w io.Writer, r io.Reader) {
		_, err := wire.Copy(w, r)
		ended <- err
	}
	wire.Widen(os.Stdin)
	go relay(conn, os.Stdin)
	go relay(os.Stdout, conn)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}
