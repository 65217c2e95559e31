package transport

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// A master may die just after it was seen to be open.
func TestDeadLoginIsNotGoneAround(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var knocks atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			knocks.Add(1)
			_ = conn.Close()
		}
	}()
	address := listener.Addr().String()
	for name, options := range map[string][]string{"direct": {"-F", os.DevNull}, "by a jump host": {"-F", os.DevNull, "-J", "gate@" + address}} {
		dead := &Login{Dir: t.TempDir(), SSH: "ssh://" + address, Options: options}
		for login, want := range map[*Login]int32{dead: 0, nil: 1} {
			_, err := Dial(t.Context(), nil, Target{SSH: dead.SSH, Options: options, Login: login, Askpass: filepath.Join(dead.Dir, "askpass")})
			if got := knocks.Swap(0); err == nil || got != want {
				t.Errorf("%s, with the login %v: %d connections and %v, want %d and an error", name, login, got, err, want)
			}
		}
	}
}

func TestLoginIsForOneWay(t *testing.T) {
	seen := map[string]bool{}
	for _, l := range []Login{{SSH: "a"}, {SSH: "b"}, {SSH: "a", Options: []string{"-l", "x"}}, {SSH: "a", Options: []string{"-l x"}}} {
		if seen[l.socket()] {
			t.Errorf("%+v shares its socket with another way", l)
		}
		seen[l.socket()] = true
	}
}
