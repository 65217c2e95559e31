package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A Cell is a Grid Engine master with one execution host, whose queue all.q has 8
// slots. It schedules as often as Grid Engine can, which is once a second.
type Cell struct {
	// Env is what a client needs in its environment, as NAME=value, to reach this cell.
	Env []string
	// Library is Grid Engine's own libdrmaa.
	Library Library

	t   testing.TB
	dir string
}

var gridEngineLibrary = Library{Path: "/usr/lib/gridengine-drmaa/lib/libdrmaa.so", Include: "/usr/lib/gridengine-drmaa/include"}

// NoGridEngine returns the reason why [GridEngine] would skip the test, if it would.
func NoGridEngine() error {
	if err := installed("sge_qmaster", "sge_execd", "qconf", gridEngineLibrary.Path); err != nil {
		return err
	}
	if os.Getuid() != 0 {
		return errors.New("sge_execd needs root")
	}
	// Its daemons listen on every address, and believe any caller.
	return errExposed
}

// GridEngine starts a cell, which stops when the test ends.
func GridEngine(t testing.TB) *Cell {
	t.Helper()
	if err := NoGridEngine(); err != nil {
		skip(t, err.Error())
	}
	c := &Cell{Library: gridEngineLibrary, t: t, dir: newDir(t)}
	c.Env = []string{"SGE_ROOT=" + c.dir, "SGE_CELL=default", fmt.Sprint("SGE_QMASTER_PORT=", newPort()), fmt.Sprint("SGE_EXECD_PORT=", newPort())}
	c.run(cellSpool)
	c.serve("sge_qmaster")
	Eventually(t, "sge_qmaster answers", func() bool { return c.shell("qconf -sh").Run() == nil })
	c.run(cellQueue)
	c.serve("sge_execd")
	Eventually(t, "all.q has free slots", func() bool {
		summary, _ := c.shell("qstat -g c -xml").Output()
		return strings.Contains(string(summary), "<available>8<")
	})
	return c
}

func (c *Cell) shell(script string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = c.dir, slices.Concat(c.Env, []string{"PATH=/usr/sbin:/usr/bin:/bin"})
	return cmd
}

func (c *Cell) run(script string) {
	c.t.Helper()
	if out, err := c.shell(script).CombinedOutput(); err != nil {
		c.t.Fatalf("set up Grid Engine: %v\n%s", err, out)
	}
}

// serve runs a daemon until the test ends, and then kills it: it would take seconds to stop.
func (c *Cell) serve(program string) {
	c.t.Helper()
	cmd := c.shell(fmt.Sprintf("SGE_ND=1 exec %[1]s >%[1]s.log 2>&1", program))
	must(c.t, cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// cellSpool makes a cell from Debian's defaults, in which root may run jobs.
const cellSpool = `
tools=/usr/lib/gridengine share=/usr/share/gridengine
mkdir -p default/common spooldb qmaster execd
for d in bin lib util utilbin; do ln -s /var/lib/gridengine/$d $d; done
echo localhost >default/common/act_qmaster
sed -e 's|^admin_user.*|admin_user none|' -e "s|/var/spool/gridengine|$SGE_ROOT|" $share/default-bootstrap >default/common/bootstrap
sed -e "s|/var/spool/gridengine|$SGE_ROOT|" -e 's|^\(min_[ug]id\).*|\1 0|' -e 's|^mailer.*|mailer /bin/true|' \
    -e 's|^load_report_time.*|load_report_time 00:00:02|' -e 's|^login_shells.*|login_shells none|' \
    $share/default-configuration >global
$tools/spoolinit berkeleydb libspoolb "$SGE_ROOT/spooldb" init
$tools/spooldefaults configuration global
$tools/spooldefaults complexes $share/util/resources/centry
$tools/spooldefaults usersets $share/util/resources/usersets
$tools/spooldefaults managers root
`

const cellQueue = `
qconf -as localhost
qconf -ssconf | sed -e 's|^schedule_interval.*|schedule_interval 0:0:1|' -e 's|^\(flush_[a-z]*_sec\).*|\1 1|' \
    -e 's|^job_load_adjustments.*|job_load_adjustments NONE|' >scheduler
qconf -Msconf scheduler
qconf -sq | sed -e 's|^qname.*|qname all.q|' -e 's|^hostlist.*|hostlist localhost|' -e 's|^slots.*|slots 8|' \
    -e 's|^load_thresholds.*|load_thresholds NONE|' -e 's|^pe_list.*|pe_list NONE|' -e 's|^shell  .*|shell /bin/sh|' \
    -e "s|^tmpdir.*|tmpdir $SGE_ROOT|" >queue
qconf -Aq queue
`
