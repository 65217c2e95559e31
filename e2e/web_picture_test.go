package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

var pictures = flag.String("web.pictures", "", "write a picture of each of the dashboard's pages to this `directory`")

// TestDashboardPictures makes the manual's picture, and others to look at, from real jobs on real sites.
func TestDashboardPictures(t *testing.T) {
	if *pictures == "" {
		t.Log("left out: it runs with -web.pictures")
		return
	}
	broken := sshSite(t, "old-box", 4)
	u := newUser(t, localSite("laptop", 4), sshSite(t, "lab", 6), slurmSite(t, "cluster1").behindSSH(t), slurmSite(t, "cluster2"), broken)
	d := u.dashboard()
	u.gw("site", "drain", broken.Name)
	must(t, os.CopyFS(u.path("cardiac"), os.DirFS("../examples/cardiac")))
	u.gw("flow", "run", "cardiac/flow.yaml")
	u.write("simulate", "#!/bin/sh\necho seed $1\nfor i in 1 2 3; do sleep $((1 + $1 % 3)); echo step $i of 3; done\n"+
		"[ $(($1 % 29)) != 7 ] || { echo the solver diverged >&2; exit 3; }\n")
	array := u.submit("--stage", "-n", "200", "--name=simulate", "--", "./simulate", "${TASK_ID}")
	u.submit("--stage", "--name=summarize", "--after", array, "--", "true")
	first := u.jobs(array)[0].ID
	d.Await("#submissions", "failed: exit code 3")
	testbed.Eventually(t, "half of the array has ended", func() bool { return u.jobs(fmt.Sprint(first + 100))[0].EndedAt != nil })

	for _, page := range []struct{ name, goTo, heading string }{
		{"overview", "", "Overview"},
		{"array", array, "Array"},
		{"failed", fmt.Sprint(first + 7), "Job"},
		{"site", "cluster1", "Site"},
		{"waiting", fmt.Sprint(first + 199), "Job"},
		{"workflow", "w0", "Workflow"},
	} {
		if page.goTo != "" {
			d.open(page.goTo)
		}
		d.Await("h1", page.heading)
		for _, look := range []struct {
			scheme string
			width  int
		}{{"light", 1280}, {"dark", 1280}, {"light", 480}} {
			d.Prefer(look.scheme)
			d.Screenshot(filepath.Join(*pictures, fmt.Sprintf("%s-%s-%d.png", page.name, look.scheme, look.width)), look.width)
		}
	}
	d.wantNoErrors(t)
	u.gw("kill", array)
}
