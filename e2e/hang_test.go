package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// wantOthersGoOn checks that commands answer, and that jobs run at the site "here".
func (u *user) wantOthersGoOn() {
	u.t.Helper()
	u.gw("wait", u.sh("echo other", "-n", "4", only("here"), "--rank=CPU_SMP"))
	u.gw("ps")
	u.gw("host")
}

// freeze stops processes until thaw is called or the test ends.
func freeze(t *testing.T, processes []*process.Process) (thaw func()) {
	t.Helper()
	if len(processes) == 0 {
		t.Fatal("there is no process to stop")
	}
	for _, p := range processes {
		must(t, p.Suspend())
	}
	thaw = func() {
		for _, p := range processes {
			_ = p.Resume() // it may have been killed meanwhile
		}
	}
	t.Cleanup(thaw)
	return thaw
}

func TestHangDelaysNobodyElse(t *testing.T) {
	// hung starts a job at an SSH site, and then stops the processes that find returns.
	hung := func(t *testing.T, find func(*user, *site) []*process.Process) (u *user, id string, thaw func()) {
		box := sshSite(t, "there", 2)
		u = newUser(t, box, localSite("here", 2))
		id = u.oneTry(u.gate()+"; echo ran", `REQUIREMENTS = HOSTNAME = "there"`)
		u.awaitStarts(1)
		thaw = freeze(t, find(u, box))
		u.wantOthersGoOn()
		return u, id, thaw
	}
	agent := func(u *user, s *site) (found []*process.Process) {
		for _, p := range u.agents("serve") {
			if args, _ := p.Cmdline(); strings.Contains(args, s.Workdir) {
				found = append(found, p)
			}
		}
		return found
	}
	ssh := func(u *user, s *site) []*process.Process { return u.sshClients([]*site{s}) }
	together(t, map[string]func(*testing.T){
		"agent": func(t *testing.T) {
			u, id, thaw := hung(t, agent)
			testbed.Eventually(t, "the site is down", func() bool { return u.host("there").State == client.HostDown })
			u.says("has not answered", "why", id)
			u.gw("wait", u.sh("test $SITE = here", "-n", "4"))
			thaw()
			u.openGate()
			u.finishOneTry(id, "ran\n")
			testbed.Eventually(t, "the site is up", func() bool { return u.host("there").State == client.HostUp })
		},
		"ssh": func(t *testing.T) {
			u, id, _ := hung(t, ssh)
			u.gw("daemon", "stop")
			u.openGate()
			u.finishOneTry(id, "ran\n")
		},
		"sbatch":             testHungSbatch,
		"squeue and scancel": testHungSqueue,
		"clients":            testStalledClients,
		"named pipes":        testNamedPipes,
	})
}

// hang makes a batch command wait, while the file "hang" exists, before it does its work.
func (u *user) hang(t *testing.T, s *site, program string) {
	t.Helper()
	s.wrap(t, program, fmt.Sprintf("while [ -e %s ]; do : >%s; sleep 0.1; done", words.Quote(u.path("hang")), words.Quote(u.path(program))))
}

func (u *user) awaitFile(name string) {
	u.t.Helper()
	testbed.Eventually(u.t, name+" exists", func() bool { return exists(u.path(name)) })
}

func testHungSbatch(t *testing.T) {
	cluster, u := slurmSite(t, "there"), newUser(t)
	u.hang(t, cluster, "sbatch")
	u.configure(cluster, localSite("here", 2))
	u.write("hang", "")
	id := u.oneTry("echo ran", `REQUIREMENTS = HOSTNAME = "there"`)
	u.awaitFile("sbatch")
	u.wantOthersGoOn()
	u.gw("daemon", "stop")
	must(t, os.Remove(u.path("hang")))
	u.finishOneTry(id, "ran\n")
}

func testHungSqueue(t *testing.T) {
	cluster, u := slurmSite(t, "there"), newUser(t)
	u.hang(t, cluster, "scancel")
	u.hang(t, cluster, "squeue")
	u.configure(cluster, localSite("here", 2))
	id := u.oneTry(u.gate()+"; echo ran", `REQUIREMENTS = HOSTNAME = "there"`)
	doomed := u.sh("sleep 600", only("there"))
	u.awaitState(id, client.Running)
	u.awaitState(doomed, client.Running)
	u.write("hang", "")
	u.gw("kill", "--async", doomed)
	u.wantOthersGoOn()
	// Even that site's jobs end, by their runners' word.
	u.openGate()
	u.finishOneTry(id, "ran\n")
	u.awaitState(doomed, client.Killed)
	if !exists(u.path("squeue")) && !exists(u.path("scancel")) {
		t.Error("no command has hung")
	}
}

func testStalledClients(t *testing.T) {
	u := newUser(t, localSite("here", 2))
	waiting := u.submit("-n", "20000", only("nowhere"), "--", "true")
	loud := u.sh("head -c 20000000 /dev/zero; " + u.gate())
	u.awaitState(loud, client.Running)
	// Each reads the start of a long answer, and no more.
	for _, args := range [][]string{{"ps", "--json", waiting}, {"logs", "-f", loud}} {
		cmd := u.command(t.Context(), binary(), args...)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // it is killed
		_, err = out.Read(make([]byte, 1))
		must(t, err)
	}
	const head = " HTTP/1.1\r\nHost: gwd\r\n"
	wait := `{"jobs":[` + loud + `]}`
	for _, request := range []string{
		"GET /v1/jobs" + head + "\r\n",
		"POST /v1/wait" + head + fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(wait), wait),
		"POST /v1/jobs" + head + "Content-Length: 100\r\n\r\n{",
		"GET /v1/sta",
	} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "unix", filepath.Join(u.state, "gwd.sock"))
		must(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, request)
		must(t, err)
		if strings.Contains(request, "wait") {
			status, _ := bufio.NewReader(conn).ReadString('\n')
			wantWords(t, status, "200")
		}
	}
	u.wantOthersGoOn()
	u.openGate()
	u.gw("wait", loud)
	u.gw("kill", waiting)
	u.gw("daemon", "stop")
}

func testNamedPipes(t *testing.T) {
	u := newUser(t, localSite("here", 2))
	must(t, syscall.Mkfifo(u.path("pipe"), 0o600))
	wantWords(t, u.fails("submit", "--wait", "--stage", "--input=pipe", "--", "true"), "pipe")

	// In place a job may read one, and waits for a writer as it would under a shell.
	id := u.submit("--stdin=pipe", "--", "cat")
	u.wantOthersGoOn()
	u.gw("kill", id)
	u.awaitState(id, client.Killed)
}
