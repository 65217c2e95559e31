package e2e

import (
	"flag"
	"os"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

var withSnakemake = flag.Bool("snakemake", false, "run TestSnakemake, which needs 700 MB of packages")

func TestSnakemake(t *testing.T) {
	if !*withSnakemake {
		t.Skip("it runs with -snakemake")
	}
	t.Parallel()
	const snakemake = "/usr/bin/snakemake"
	testbed.Need(t, snakemake, pythonDRMAA)
	lib, cluster := testbed.Libdrmaa(t), slurmSite(t, "cluster")
	u := newUser(t, localSite("here", 2), cluster)
	workflow, err := os.ReadFile("testdata/drmaa/Snakefile")
	must(t, err)
	u.write("Snakefile", string(workflow))

	r := u.runWith(lib, snakemake, "--jobs=4", "--drmaa-log-dir=logs",
		"--drmaa", ` --cores {threads} --memory 100M --requirements 'HOSTNAME = "{params.site}"'`)
	if r.status != 0 {
		t.Fatalf("exit status %d\n%s%s", r.status, r.stdout, r.stderr)
	}
	u.wantFile("total.txt", "1 here\n2 here\n1 cluster in a batch job\n2 cluster in a batch job\n")
	if jobs := u.jobs(); len(jobs) != 5 {
		t.Errorf("the daemon ran %d jobs, want 5", len(jobs))
	}
	if sent := cluster.cluster.Squeue("--states=all"); len(sent) < 2 {
		t.Errorf("Slurm was sent %q", sent)
	}
	if logs, err := os.ReadDir(u.path("logs")); len(logs) != 10 {
		t.Errorf("the logs are %v, %v; want two for each job", logs, err)
	}
}
