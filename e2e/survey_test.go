package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/words"
)

// addUnnamed adds a site without naming its driver, and returns what the command said. The
// host finds its cluster by the site's variables.
func (u *user) addUnnamed(s *site, flags ...string) string {
	u.t.Helper()
	args := slices.Concat([]string{"site", "add", s.Name, "--workdir=" + u.path("work")}, flags)
	if s.SSH != "" {
		args = append(args, "--ssh="+s.SSH)
	}
	for _, o := range s.SSHOptions {
		args = append(args, "--ssh-option="+o)
	}
	var setup strings.Builder
	for _, v := range s.Env {
		setup.WriteString("export " + words.Quote(v) + "\n")
	}
	added := u.try(append(args, "--setup="+setup.String())...)
	if added.status != 0 {
		u.t.Fatalf("gw %q: %+v", args, added)
	}
	return added.stderr
}

// wantManager checks which batch system runs a site's jobs, or fork for none.
func (u *user) wantManager(name, want string) {
	u.t.Helper()
	u.gw("site", "check", name)
	if got := u.host(name).Attributes["LRMS_NAME"].Text; got != want {
		u.t.Errorf("%s has the manager %q, want %q", name, got, want)
	}
}

func TestSiteAddFindsTheBatchSystem(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t)
		if s.cluster != nil {
			wantWords(t, u.addUnnamed(s, "--max-queued=3"), "Found slurm, with the queue batch")
			u.wantManager(s.Name, "slurm")
			return
		}
		// Slurm's commands are installed, and lead to no cluster.
		said := u.addUnnamed(s)
		wantWords(t, said, "slurm", "no cluster answers", "--driver")
		u.wantManager(s.Name, "fork")
	})
}

func TestSiteAddOfAHostThatIsDown(t *testing.T) {
	t.Parallel()
	u, s := newUser(t), sshSite(t, "box", 1)
	s.login.Stop()
	add := []string{"site", "add", "cluster", "--ssh=" + s.SSH, "--ssh-option=" + s.SSHOptions[0], "--ssh-option=" + s.SSHOptions[1]}
	wantWords(t, u.fails(add...), "cluster is not added", "Could not look for a batch system", "--driver")
	wantWords(t, u.fails(append(add, "--queue=short")...), "Could not look", "name it with --driver")
	u.gw(append(add, "--driver=slurm")...) // so the name is still free
}
