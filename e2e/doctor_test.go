package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

// wantDiagnosis runs gw doctor, whose lines must begin as the patterns do. A blank in one
// stands for any number.
func (u *user) wantDiagnosis(status int, patterns ...string) {
	u.t.Helper()
	r := u.try("doctor")
	for _, p := range patterns {
		if !regexp.MustCompile("(?m)^"+strings.ReplaceAll(p, " ", " +")).MatchString(r.stdout) || r.status != status {
			u.t.Fatalf("gw doctor: want %q and exit status %d, got %d\n%s%s", p, status, r.status, r.stdout, r.stderr)
		}
	}
}

func TestDoctorServesASharedDaemonsUsers(t *testing.T) {
	t.Parallel()
	c := newCentre(t)
	// A real disk that other tests keep busy may be so slow as to count as one that hangs.
	testbed.NewDisk(t, c.root)
	must(t, errors.Join(os.Chmod(c.root, 0o755), os.Mkdir(c.dir, 0o700)))
	c.open("shared: {admin_group: $admins}\n", localSite("here", 1))
	c.ann.wantDiagnosis(0, "ok daemon", "skipped config only an administrator", "ok rights", "ok site here", `\w+ space here .*/`+c.ann.account.Name+"/")
	c.carol.wantDiagnosis(0, "ok config")

	must(t, os.Chmod(filepath.Join(c.state, "config.yaml"), 0o666))
	c.ann.wantDiagnosis(1, "fault rights .*config.yaml can be written by others")
	must(t, os.Chmod(filepath.Join(c.state, "config.yaml"), 0o600))

	c.killDaemon()
	c.ann.wantDiagnosis(1, "fault daemon the site's shared daemon, .* is down", " sudo env .* gw doctor", "skipped space no daemon answers")
	c.wantDiagnosis(1, "fault daemon", "ok config", "ok store", " env .* gw daemon --shared")
	c.start()
}

func TestDoctorOutlastsWhatHangs(t *testing.T) {
	if !testbed.Heavy(t) {
		return
	}
	together(t, map[string]func(*testing.T){
		"agents": func(t *testing.T) {
			u := newUser(t, localSite("one", 1), localSite("two", 1), localSite("three", 1))
			u.gw("host")
			defer freeze(t, u.processes("agent"))()
			u.wantDiagnosis(0, "warning site one .*its agent has not answered", "warning site three .*its agent has not answered")
		},
		"daemon": func(t *testing.T) {
			u := newUser(t, localSite("here", 1))
			u.gw("host")
			defer freeze(t, u.processes("daemon"))()
			u.wantDiagnosis(1, "fault daemon the daemon has not answered", " fuser -v", "ok config")
		},
	})
}
