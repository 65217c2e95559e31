package cli

import (
	"bufio"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestNoColor(t *testing.T) {
	master, terminal, err := pty.Open()
	if err != nil {
		t.Skipf("no terminal: %v", err)
	}
	defer master.Close()
	defer terminal.Close()
	for _, c := range []struct{ term, noColor, want string }{
		{"xterm", "", "\x1b[1;4mJID\x1b[0m\n"},
		{"xterm", "0", "JID\n"},
		{"dumb", "", "JID\n"},
	} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColor)
		var got strings.Builder
		a := &app{stdout: terminal, out: bufio.NewWriter(&got)}
		a.printHeader(layout{}, "%s", "JID")
		if err := a.out.Flush(); err != nil || got.String() != c.want {
			t.Errorf("TERM=%s NO_COLOR=%s: got %q, %v; want %q", c.term, c.noColor, got.String(), err, c.want)
		}
		if redraws := newProgress(terminal).terminal; redraws != (c.term != "dumb") {
			t.Errorf("TERM=%s: progress is drawn over: %t", c.term, redraws)
		}
	}
}
