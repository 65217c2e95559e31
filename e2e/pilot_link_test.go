package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

func TestPilotsNeedOnlySSH(t *testing.T) {
	t.Parallel()
	for link, firewall := range map[string]testbed.Firewall{"network": testbed.AllPorts, "files": testbed.SlurmOnly} {
		t.Run(link, func(t *testing.T) {
			t.Parallel()
			const relayPort, tasks = 7777, 12
			f := testbed.Fortify(t, "fortress", firewall)
			s := &site{Name: "fortress", Driver: "slurm", Env: f.Env, SSH: f.SSH.Destination, SSHOptions: f.SSH.Options, cluster: f.Cluster}
			u := newUser(t, ranked(s.with(pilots{Max: 2, Scratch: f.Scratch, Listen: fmt.Sprint(":", relayPort)}))...)
			array := u.sweep(tasks, u.signIn()+"\n"+u.gate()+"\ncase $(pwd -P) in "+f.Scratch+"/*) ;; *) exit 1; esac")

			for _, p := range u.awaitPilots(2) {
				if p.Link != link || p.Node != f.Compute.Name {
					t.Errorf("a pilot is %+v, want it on %s by %s", p, f.Compute.Name, link)
				}
			}
			wantWalls(t, f, firewall, relayPort)
			u.openGate()
			u.finishSweep(array, tasks)
			u.wantAllAboard(s, tasks)
			for task, runs := range u.berths() {
				if runs[0].node != f.Compute.Name {
					t.Errorf("task %d ran in %+v", task, runs)
				}
			}
			u.awaitNoPilots(s)
		})
	}
}

// wantWalls calls the relay, and a port on the daemon's machine, from each machine.
func wantWalls(t *testing.T, f *testbed.Fortress, firewall testbed.Firewall, relayPort int) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", nil)
	must(t, err)
	defer listener.Close()
	homePort := listener.Addr().(*net.TCPAddr).Port
	for _, c := range []struct {
		from, to testbed.Machine
		port     int
		open     bool
	}{
		{testbed.Here, testbed.Here, homePort, true},
		{f.Login, testbed.Here, homePort, false},
		{f.Compute, testbed.Here, homePort, false},
		{f.Login, f.Login, relayPort, true},
		{testbed.Here, f.Login, relayPort, false},
		{f.Compute, f.Login, relayPort, firewall == testbed.AllPorts},
	} {
		reaches := func() bool { return c.from.Reaches(c.to.Address, c.port) }
		if c.open {
			testbed.Eventually(t, c.from.Name+" reaches "+c.to.Name, reaches)
		} else if reaches() {
			t.Errorf("%s reaches port %d of %s", c.from.Name, c.port, c.to.Name)
		}
	}
}

func TestPortForPilotsGivesStrangersNothing(t *testing.T) {
	t.Parallel()
	door := testbed.TLS(t)
	s := pilotSite(t, "cluster", pilots{Max: 1, Listen: door.Address})
	u := newUser(t, s)
	array := u.array(6, u.gate())
	if p := u.awaitPilots(1)[0]; p.Link != "network" {
		t.Fatalf("the pilot does not use the port: %+v", p)
	}

	own, err := tls.LoadX509KeyPair(door.Certificate, door.Key)
	must(t, err)
	withTLS := func(certificates ...tls.Certificate) func(net.Conn) net.Conn {
		return func(c net.Conn) net.Conn {
			return tls.Client(c, &tls.Config{InsecureSkipVerify: true, Certificates: certificates})
		}
	}
	for name, dress := range map[string]func(net.Conn) net.Conn{
		"plain text":          func(c net.Conn) net.Conn { return c },
		"no certificate":      withTLS(),
		"another certificate": withTLS(own),
	} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", door.Address)
		must(t, err)
		conn = dress(conn)
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, _ = io.WriteString(conn, strings.Repeat("any work?\n", 10)) // the relay may have hung up already
		if got, err := io.ReadAll(conn); len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("with %s a stranger got %q, %v", name, got, err)
		}
		_ = conn.Close()
	}

	if all := u.pilots("--all"); len(all) != 1 {
		t.Errorf("the pilots are %+v", all)
	}
	u.openGate()
	u.gw("wait", array)
	u.wantEachRanOnce(6)
	u.wantAllAboard(s, 6)
	u.awaitNoPilots(s)
}
