package transport

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/gridwright/gridwright/internal/home"
)

// A Login is a connection that a user opens by hand and the daemon shares: an
// OpenSSH control master.
//
// ssh is run in Dir and given the socket's bare name. A whole path might not fit a
// socket address, and ssh would expand any % or ${} in it.
type Login struct {
	// Dir holds the logins from this machine to one site, and nothing else.
	Dir     string
	SSH     string
	Options []string
}

const socketSuffix = ".sock"

// socket is named for where the login leads, so that it is not used once an edit of
// the configuration leads elsewhere.
func (l Login) socket() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", l.SSH, l.Options))
	return fmt.Sprintf("%x%s", sum[:8], socketSuffix)
}

// IsOpen reports whether the master runs. It sends nothing over the network.
func (l Login) IsOpen() bool { return listens(filepath.Join(l.Dir, l.socket())) }

func listens(socket string) bool {
	conn, err := home.Dial(context.Background(), socket)
	return err == nil && conn.Close() == nil
}

// only returns the options that have ssh use a master or fail. Left to itself, ssh
// connects anew when a master does not serve it. The user's options and files are left
// out, as a -J among them would win over the proxy that leads nowhere.
func only(socket string) []string {
	return []string{"-F", os.DevNull, "-S", socket, "-o", "ProxyCommand=false"}
}

// Open has ssh ask the user what it needs, and leaves the master running. It takes the
// place of the site's other logins. What ssh says goes to stderr.
func (l Login) Open(ctx context.Context, stderr io.Writer) error {
	env, err := promptEnv()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(l.Dir, "lock"))
	defer lock.Close()
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return err
	case !locked:
		return errors.New("another gw site login is waiting for an answer")
	case l.IsOpen():
		return nil
	}
	if _, err := CloseLogins(ctx, l.Dir); err != nil {
		return err
	}
	// The master leaves the terminal's session, but the ssh to a jump host stays in it,
	// and must not take its hang-up.
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `trap '' HUP; exec ssh "$@"`, "sh"}, l.masterArgs()...)...)
	cmd.Dir, cmd.Env = l.Dir, env
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // on which ssh restores the echo
	// That ssh also keeps its stderr, so it gets a pipe and not the caller's own file.
	cmd.Stderr, cmd.WaitDelay = struct{ io.Writer }{stderr}, 200*time.Millisecond
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("ssh did not log in to %s (%w)", l.SSH, err)
	}
	return nil
}

// masterArgs puts what must hold before the user's options, and what they may change
// after: ssh takes the first value of each -o, and the last -S.
func (l Login) masterArgs() []string {
	return slices.Concat(
		[]string{"-o", "ControlMaster=yes", "-o", "ControlPersist=no", "-o", "BatchMode=no"},
		l.Options, sshDefaults,
		// An askpass program would give a wrong answer again and again.
		[]string{"-o", "NumberOfPasswordPrompts=1", "-f", "-N", "-S", l.socket(), "--", l.SSH})
}

// promptEnv returns an environment in which ssh can ask the user. With no way to, it
// would send empty answers, which count as wrong ones.
func promptEnv() ([]string, error) {
	if tty, err := os.Open("/dev/tty"); err == nil {
		return os.Environ(), tty.Close()
	}
	askpass, err := exec.LookPath(os.Getenv("SSH_ASKPASS"))
	if err != nil || os.Getenv("SSH_ASKPASS_REQUIRE") == "never" {
		return nil, errors.New("there is no terminal in which ssh could ask you; use one, or set SSH_ASKPASS to a program that asks")
	}
	askpass, err = filepath.Abs(askpass)
	return askingBy(askpass), err
}

// askingBy returns an environment in which an ssh with no terminal puts its questions
// to a program. For that DISPLAY must be set, to anything.
func askingBy(program string) []string {
	env := append(os.Environ(), "SSH_ASKPASS="+program, "SSH_ASKPASS_REQUIRE=")
	if os.Getenv("DISPLAY") == "" {
		env = append(env, "DISPLAY=none")
	}
	return env
}

// CloseLogins ends the logins in a [Login.Dir], and reports whether any was open.
func CloseLogins(ctx context.Context, dir string) (closed bool, err error) {
	sockets, _ := fs.Glob(os.DirFS(dir), "*"+socketSuffix) // the pattern is sound
	for _, socket := range sockets {
		path := filepath.Join(dir, socket)
		if listens(path) {
			cmd := exec.CommandContext(ctx, "ssh", append(only(socket), "-O", "exit", "site")...)
			cmd.Dir = dir
			if said, err := cmd.CombinedOutput(); err != nil {
				return closed, fmt.Errorf("ssh -O exit: %w: %s", err, said)
			}
			closed = true
		}
		// A master that was killed has left its socket, and that would bar the next.
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return closed, err
		}
	}
	return closed, nil
}
