package agent

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
)

func TestSurvivorsOfAnUnnotedFork(t *testing.T) {
	for name, c := range map[string]struct {
		leaderDies, pilot bool
		want              string
	}{
		"the agent's session":           {leaderDies: true},
		"a session that has its ID":     {want: "alive\n"},
		"a login that has held a pilot": {leaderDies: true, pilot: true, want: "alive\n"},
	} {
		t.Run(name, func(t *testing.T) {
			// The leader's child repeats what it is told, for as long as it lives.
			leader := exec.CommandContext(t.Context(), "sh", "-c", "cat <&3 & echo forked; wait")
			leader.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			told, tell, err := os.Pipe()
			must(t, err)
			defer told.Close()
			heard, say, err := os.Pipe()
			must(t, err)
			defer heard.Close()
			leader.ExtraFiles, leader.Stdout = []*os.File{told}, say
			must(t, leader.Start())
			must(t, say.Close())
			answers := bufio.NewReader(heard)
			_, err = answers.ReadString('\n')
			must(t, err)
			if c.leaderDies {
				must(t, leader.Process.Kill())
				_ = leader.Wait() // it was killed
			} else {
				defer func() { _ = leader.Wait() }()
			}

			claim := entry{Token: "a", Process: &process{Boot: bootID(), Session: leader.Process.Pid}}
			if dir := pilotDir(t.TempDir()); c.pilot {
				path := dir.own().ofNode("journal")
				must(t, os.MkdirAll(filepath.Dir(path), 0o700))
				must(t, save(path, claim))
				must(t, sweepPilot(dir, nil))
			} else {
				d := direct{self: process{Boot: bootID()}}
				must(t, d.killSurvivors(map[job.Token]entry{claim.Token: claim}))
			}

			_, err = tell.WriteString("alive\n")
			must(t, err)
			must(t, tell.Close())
			said, err := io.ReadAll(answers)
			must(t, err)
			equal(t, "the child's answer", string(said), c.want)
		})
	}
}
