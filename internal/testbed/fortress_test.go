package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// The tests of pilots try the walls, as they have a server behind each.
func TestFortressRunsJobsOnAnotherMachine(t *testing.T) {
	t.Parallel()
	f := Fortify(t, "fortress", SlurmOnly)
	said := filepath.Join(OpenDir(t), "said")
	job := "hostname >" + f.Scratch + "/name; cat " + f.Scratch + "/name"
	line := "hostname; " + f.Env[0] + " sbatch --quiet --output=" + said + " --wrap='" + job + "'"
	login, err := exec.CommandContext(t.Context(), "ssh", slices.Concat(f.SSH.Options, []string{f.SSH.Destination, line})...).Output()
	must(t, err)
	Eventually(t, "the job has run", func() bool { return len(f.Squeue("--states=COMPLETED")) == 1 })
	if node, _ := os.ReadFile(said); string(login) != "login\n" || string(node) != "n1\n" {
		t.Errorf("the job went from %q to %q", login, node)
	}
	if seen, _ := os.ReadDir(f.Scratch); len(seen) > 0 {
		t.Errorf("the node's scratch shows %v here", seen)
	}
}
