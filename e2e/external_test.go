package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

func copyMADs(u *user) {
	must(u.t, os.CopyFS(u.path("mads"), os.DirFS("../examples/mads")))
	must(u.t, os.RemoveAll(u.path("mads/out")))
}

func TestMADsExample(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	copyMADs(u)
	if r := u.run("env", "TMPDIR="+u.root, u.path("mads/run.sh")); r.status != 0 || r.stdout != "sorted on beta\napple\nfig\npear\n" {
		t.Errorf("got %+v", r)
	}
}

// awaitMAD returns the process of one of the user's MADs, once that is not the given one.
func (u *user) awaitMAD(name string, not *process.Process) (found *process.Process) {
	u.t.Helper()
	testbed.Eventually(u.t, "a new "+name+" runs", func() bool {
		all, err := process.Processes()
		must(u.t, err)
		for _, p := range all {
			if args, _ := p.CmdlineSlice(); !slices.Contains(args, u.path("mads/"+name)) || not != nil && p.Pid == not.Pid {
				continue
			}
			// Its subshells have the same arguments.
			if group, err := syscall.Getpgid(int(p.Pid)); err == nil && group == int(p.Pid) {
				found = p
			}
		}
		return found != nil
	})
	return found
}

func TestJobOutlivesItsMADs(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	copyMADs(u)
	config := strings.NewReplacer("/EXAMPLE", u.path("mads"), "rules:", "    monitoring_interval: 1s\n    timeout: 5s\nrules:")
	u.write(u.state+"/config.yaml", config.Replace(u.read("mads/config.yaml")))
	speed := func(mhz int) {
		t.Helper()
		u.write("mads/hosts/beta/attributes", fmt.Sprint("CPU_MHZ=", mhz, ` QUEUE_NAME[0]="default" QUEUE_NODECOUNT[0]=2`))
		testbed.Eventually(t, fmt.Sprint("beta is up with the speed ", mhz), func() bool {
			return slices.ContainsFunc(ask[[]client.Host](u, "host"), func(h client.Host) bool {
				return h.Name == "beta" && h.State == client.HostUp && h.Attributes["CPU_MHZ"].Number == float64(mhz)
			})
		})
	}
	speed(3001)

	u.write("input", "staged\n")
	u.write("job.sh", "#!/bin/sh\necho $GW_HOSTNAME >>$GW_JOB_HOME/runs\nuntil [ -e $GW_JOB_HOME/gate ]; do sleep 0.1; done\ntr a-z A-Z <input | tee output\n")
	u.write("job.jt", "EXECUTABLE = job.sh\nINPUT_FILES = input\nOUTPUT_FILES = output\nSTDOUT_FILE = printed\nREQUIREMENTS = CPU_MHZ > 2500\n")
	wantWords(t, u.gw("submit", "--dry-run", "job.jt"), `&(jobtype="single")(executable=".gw_`, `(GW_HOSTNAME "beta")`, `(queue="default")`)
	id := u.submit("job.jt")
	testbed.Eventually(t, "the job runs", func() bool { return u.read("runs") != "" })

	for _, name := range []string{"im.sh", "em.sh", "tm.sh"} {
		victim := u.awaitMAD(name, nil)
		must(t, victim.Kill())
		u.gw("logs", id) // which calls for a transfer
		u.awaitMAD(name, victim)
	}
	speed(3002)
	must(t, u.awaitMAD("im.sh", nil).Suspend())
	speed(3003)

	u.write("gate", "")
	u.gw("wait", id)
	u.wantFile("output", "STAGED\n")
	u.wantFile("printed", "STAGED\n")
	u.wantFile("runs", "beta\n")
	if attempts := u.history(id); len(attempts) != 1 {
		t.Errorf("the job has the attempts %+v, want one", attempts)
	}
	testbed.Eventually(t, "only the attributes and the program are left at the host", func() bool {
		left, _ := os.ReadDir(u.path("mads/hosts/beta"))
		return len(left) == 2
	})
}
