package mad_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// gridCases is what must hold as well at a computing element.
var gridCases = []conformanceCase{
	{"a lapse of the credential", lapse},
	{"a start with no credential", startInLapse},
	{"another's credential", anothersCredential},
}

// borrowCredential has the site go by a client's variables in place of its own, and these lead to
// copies of the files, which all cases share. It returns the copies' directory.
func (r *rig) borrowCredential() (dir string) {
	dir, r.site.ToolEnv = filepath.Join(r.home, "credentials"), slices.Clone(r.site.ToolEnv)
	for _, name := range []string{"X509_USER_PROXY", "BEARER_TOKEN_FILE"} {
		if content, err := os.ReadFile(shell.Getenv(r.site.ToolEnv, name)); err == nil {
			r.asOwner(func() error {
				_ = os.Mkdir(dir, 0o700) // the write tells
				return os.WriteFile(filepath.Join(dir, name), content, 0o600)
			})
		}
		r.site.ToolEnv = slices.DeleteFunc(r.site.ToolEnv, func(v string) bool { return strings.HasPrefix(v, name+"=") })
		r.credentials = append(r.credentials, name+"="+filepath.Join(dir, name))
	}
	return dir
}

func (r *rig) standing() mad.Event {
	return r.heard(func(e mad.Event) bool { return e.Host != nil || e.Outage != nil })
}

func (r *rig) awaitPause(words string) {
	r.Helper()
	testbed.Eventually(r, "the site is paused, as "+words, func() bool {
		o := r.standing().Outage
		return o != nil && o.Step == host.StepCredential && strings.Contains(o.Message, words)
	})
}

// The job ends while nobody can ask, and the agent is killed too.
func lapse(r *rig) {
	dir := r.borrowCredential()
	a := r.start(sh(note + gate + `echo done; echo >"$GW_JOB_HOME/ended"`))
	r.awaitFile("runs")
	r.must(os.Rename(dir, dir+".away"))
	r.awaitPause("there is no")
	r.openGate()
	r.awaitFile("ended")
	r.stop()
	r.killAgent()
	r.restart(a)
	r.awaitPause("there is no")
	r.must(os.Rename(dir+".away", dir))
	a.wantOutput("done\n")
	r.wantRuns(1)
}

// A job may be sent before the daemon has heard of the lapse.
func startInLapse(r *rig) {
	dir := r.borrowCredential()
	r.open()
	r.awaitHost()
	r.set.SetCredentials([]string{"BEARER_TOKEN_FILE=" + dir + "/none", "X509_USER_PROXY=" + dir + "/none"})
	r.awaitPause("/none")
	a := r.start(sh(note))
	time.AfterFunc(3*r.site.PollInterval, func() { r.set.SetCredentials(r.credentials) })
	if fault := a.end().Fault; fault != nil && fault.Blame != job.BlameBusy {
		r.Errorf("it has cost the job: %+v", fault)
	}
	testbed.Eventually(r, "the site is up again", func() bool { return r.standing().Host != nil })
}

func anothersCredential(r *rig) {
	r.borrowCredential()
	a := r.start(sh(note + gate + "echo done"))
	r.awaitFile("runs")
	other := filepath.Join(r.home, "other")
	testbed.NewAuthority(r).NewUser("other").WriteProxy(other, time.Hour)
	if r.account != nil {
		r.must(os.Chown(other, r.account.UID, r.account.GID))
	}
	r.set.SetCredentials([]string{"X509_USER_PROXY=" + other})
	r.awaitPause("is that of /O=Test/CN=other, and the jobs at the site were sent with")
	r.set.SetCredentials(r.credentials)
	r.openGate()
	a.wantOutput("done\n")
	r.wantRuns(1)
}

func TestOnlyAGridSiteOnThisMachineGetsCredentials(t *testing.T) {
	set, err := mad.Open(t.Context(), mad.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	set.SetCredentials([]string{"AWS_SECRET_ACCESS_KEY=s", "BEARER_TOKEN=t"})
	grid := mad.Settings{Endpoint: "ce.invalid"}
	if got := mad.CredentialsFor(set, mad.Site{Settings: grid}); !slices.Contains(got, "BEARER_TOKEN=t") || slices.Contains(got, "AWS_SECRET_ACCESS_KEY=s") {
		t.Errorf("a grid site gets %q", got)
	}
	for _, other := range []mad.Site{{}, {SSH: "login.invalid"}, {SSH: "login.invalid", Settings: grid}} {
		if got := mad.CredentialsFor(set, other); got != nil {
			t.Errorf("%+v gets %q", other, got)
		}
	}
}

func TestAGatekeeperThatDozesIsPausedNearAProxysEnd(t *testing.T) {
	authority, events := testbed.NewAuthority(t), make(chan mad.Event, 8)
	authority.Renew(5 * time.Minute)
	set, err := mad.Open(t.Context(), mad.Options{Dir: t.TempDir(), Emit: func(e mad.Event) { events <- e }, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	sites := []mad.Site{{OnDemand: true, Settings: mad.Settings{Site: "ce", Batch: "gram", Endpoint: "ce.invalid", ToolEnv: authority.Env(), PollInterval: time.Second}}}
	set.Configure(sites)
	var e mad.Event
	for e.Host == nil && e.Outage == nil {
		e = <-events
	}
	if o := e.Outage; o == nil || o.Step != host.StepCredential || !strings.Contains(o.Message, "last 10 minutes") {
		t.Fatalf("got %+v", e)
	}

	authority.Renew(time.Hour)
	if fresh := set.Configure(sites); len(fresh) > 0 {
		t.Errorf("a reload has set %q up afresh", fresh)
	}
	if e = <-events; e.Host == nil {
		t.Errorf("after a renewal got %+v", e)
	}
}
