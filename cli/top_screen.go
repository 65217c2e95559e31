package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// These switch to the second screen, hide the cursor and keep lines from wrapping, and back.
// A character that the terminal draws wider than is thought so spoils only its own line.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// A screen is a terminal that a command has taken over, for as long as it is in the foreground.
type screen struct {
	in, out *os.File
	keys    chan topKey
	// What comes from signals is for [screen.signal], and from endings ends the command.
	signals, endings chan os.Signal

	// cooked is how the terminal was found. It is nil if keys do not come from one.
	cooked  *term.State
	entered bool
	// shown holds the lines that the terminal has, or nil if that is not known.
	shown []string
}

// openScreen leaves the terminal as it is until the first draw.
func openScreen(ctx context.Context, in, out *os.File) *screen {
	s := &screen{
		in: in, out: out, keys: make(chan topKey),
		signals: catch(syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT),
		endings: catch(syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP),
	}
	if isTerminal(in) {
		// A read in the background then fails. It would stop the command before it heard of a kill.
		signal.Ignore(syscall.SIGTTIN)
		go s.readKeys(ctx)
	}
	return s
}

func (s *screen) close() {
	s.leave()
	signal.Stop(s.signals)
	signal.Stop(s.endings)
}

func (s *screen) readKeys(ctx context.Context) {
	for typed := make([]byte, 256); ctx.Err() == nil; {
		n, err := s.in.Read(typed)
		if err != nil {
			time.Sleep(time.Second / 4) // until it is in the foreground again
			continue
		}
		for _, k := range keysIn(string(typed[:n])) {
			select {
			case s.keys <- k:
			case <-ctx.Done():
			}
		}
	}
}

// draw writes the lines that have changed.
func (s *screen) draw(lines []string) error {
	if s.inBackground() {
		return nil
	}
	var b strings.Builder
	if !s.entered {
		if err := s.makeRaw(); err != nil {
			return fmt.Errorf("set up the terminal: %w", err)
		}
		b.WriteString(enterScreen)
		s.entered, s.shown = true, nil
	}
	if s.shown == nil {
		b.WriteString(clearScreen)
	}
	for i, line := range lines {
		if i >= len(s.shown) || line != s.shown[i] {
			fmt.Fprintf(&b, "\x1b[%dH%s%s", i+1, clearLine, line)
		}
	}
	if len(lines) < len(s.shown) {
		fmt.Fprintf(&b, "\x1b[%dH%s", len(lines)+1, clearBelow)
	}
	s.shown = lines
	_, err := s.out.WriteString(b.String())
	if errors.Is(err, syscall.EIO) {
		return statusError(exitFailure) // the terminal is gone, and there is nobody to tell
	}
	return err
}

func (s *screen) makeRaw() error {
	if !isTerminal(s.in) {
		return nil
	}
	found, err := term.MakeRaw(int(s.in.Fd()))
	if s.cooked == nil {
		s.cooked = found
	}
	return err
}

// leave gives the terminal back. That fails only if it is gone.
func (s *screen) leave() {
	if !s.entered || s.inBackground() {
		return
	}
	s.entered = false
	_, _ = s.out.WriteString(leaveScreen)
	if s.cooked != nil {
		_ = term.Restore(int(s.in.Fd()), s.cooked)
	}
}

func (s *screen) inBackground() bool {
	group, err := unix.IoctlGetInt(int(s.out.Fd()), unix.TIOCGPGRP)
	return err == nil && group > 0 && group != syscall.Getpgrp()
}

// press does what a terminal that is not raw would do for a key.
func (s *screen) press(k topKey) {
	if k == keyRedraw {
		s.shown = nil
	}
	if k == keySuspend && underJobControl() {
		s.leave()
		_ = syscall.Kill(0, syscall.SIGTSTP) // a process may always signal its own group
		s.await(syscall.SIGTSTP)
		s.signal(syscall.SIGTSTP)
	}
}

// await passes over other signals, which a stop makes moot.
func (s *screen) await(wanted os.Signal) {
	for sig := range s.signals {
		if sig == wanted {
			return
		}
	}
}

func (s *screen) signal(sig os.Signal) {
	switch s.shown = nil; {
	case sig == syscall.SIGCONT: // a shell may have had the terminal meanwhile
		s.entered = false
	case sig == syscall.SIGTSTP && underJobControl():
		s.leave()
		// Once Go has caught SIGTSTP, that stops the process no more.
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		s.await(syscall.SIGCONT)
	}
}

// underJobControl reports whether a shell is there to continue the process, as none is under
// ssh -t HOST gw top.
func underJobControl() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != syscall.Getpgrp()
}

// sizeOf returns a terminal's size, or the usual one if it tells none.
func sizeOf(f *os.File) (width, height int) {
	width, height, err := term.GetSize(int(f.Fd()))
	if err != nil || width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}
