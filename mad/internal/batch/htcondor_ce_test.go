package batch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/internal/credential"
	"github.com/gridwright/gridwright/mad/internal/platform"
)

func TestCondorEndpoint(t *testing.T) {
	for endpoint, want := range map[string]string{
		"ce.example.org":                "ce.example.org:9619",
		"ce.example.org:9000":           "ce.example.org:9000",
		"condor://ce.example.org:9619":  "ce.example.org:9619",
		"htcondor://ce.example.org/":    "ce.example.org:9619",
		"https://ce.example.org":        "",
		"condor://me@ce.example.org":    "",
		"a.example.org,b.example.org":   "",
		"condor://$(X).example.org:123": "",
		"-pool":                         "",
		"":                              "",
	} {
		if got, err := parseCondorEndpoint(endpoint); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", endpoint, got, err, want)
		}
	}
}

func TestChooseScheduler(t *testing.T) {
	for names, want := range map[string]string{
		"CE.example.org":               "CE.example.org",
		"real.example.org":             "real.example.org",
		"a.example.org ce.example.org": "ce.example.org",
		"a.example.org b.example.org":  "",
		"-all":                         "",
		"":                             "",
	} {
		var ads []ad
		for name := range strings.FieldsSeq(names) {
			ads = append(ads, ad{"Name": name})
		}
		if got, err := chooseScheduler(ads, "ce.example.org:9619"); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", names, got, err, want)
		}
	}
}

func TestCondorCEDescription(t *testing.T) {
	ce, err := NewCondorCE(Settings{Options: []string{"requirements = HasA"}, Drop: []string{"+maxMemory"}}, "ce", nil, platform.Parse("Linux aarch64"))
	if err != nil {
		t.Fatal(err)
	}
	text := ce.Script(Job{Name: "j", Dir: "/$(d)/dir", Queue: "long", Resources: job.Resources{Cores: 6, Ranks: 3, GPUs: 2, Memory: 1000, Walltime: 61}})
	for _, want := range []string{
		`MY.GridwrightDir = "dir"`, "+xcount = 6", "request_gpus = 2", "request_memory = 1000M", "+maxWallTime = 2", `+queue = "long"`,
		`requirements = (HasA) && NumJobStarts == 0 && TARGET.OpSys == "LINUX" && TARGET.Arch == "aarch64"`,
	} {
		if !slices.Contains(strings.Split(text, "\n"), want) {
			t.Errorf("no line %q in:\n%s", want, text)
		}
	}
	if strings.Contains(text, "maxMemory") || strings.Contains(text, "$") {
		t.Errorf("a dropped directive or a macro in:\n%s", text)
	}
	for _, option := range []string{"Leave_In_Queue = false", "+LeaveJobInQueue = false", `+GridwrightDir = "x"`, "executable = x"} {
		if _, err := NewCondorCE(Settings{Options: []string{option}}, "ce", nil, platform.Own); err == nil || !strings.Contains(err.Error(), "jobs depend on") {
			t.Errorf("%q gave %v", option, err)
		}
	}
}

// scriptedCE has scripts in the place of HTCondor's commands.
func scriptedCE(t *testing.T, authority *testbed.Authority, scripts map[string]string) *CondorCE {
	t.Helper()
	scripts["condor_status"] = `printf 'Name\tMachine\nce.test\tce.test\n'`
	wallet := credential.NewWallet(credential.Terms{Own: authority.Env(), Kinds: []credential.Kind{credential.Proxy}})
	ce, err := NewCondorCE(Settings{Env: scripted(t, scripts)}, "ce.test", wallet, platform.Own)
	if err != nil {
		t.Fatal(err)
	}
	return ce
}

func TestCondorCERefusals(t *testing.T) {
	authority := testbed.NewAuthority(t)
	submit := func(said, queue string) error {
		ce := scriptedCE(t, authority, map[string]string{"condor_submit": "echo 7.0 - 7.0; echo \"" + said + "\" >&2; exit 1"})
		_, err := ce.Submit(t.Context(), Job{Name: "j", Dir: t.TempDir(), Queue: queue})
		return err
	}
	for said, want := range map[string]job.Blame{
		"ERROR: Can't find address of schedd ce.test":                                                 job.BlameBusy,
		"ERROR: Failed to connect to queue manager ce.test; AUTHENTICATE:1003:Failed to authenticate": job.BlameBusy,
		"ERROR: Failed to connect to queue manager ce.test; Received DENIED from server":              job.BlameSite,
		"ERROR: Failed to spool job files.":                                                           "",
	} {
		if err := submit(said, ""); err == nil || blameOf(err) != want {
			t.Errorf("%q gave %v; want the blame %q", said, err, want)
		}
	}
	if err := submit("AUTHENTICATE:1003:Failed to authenticate", ""); !strings.Contains(err.Error(), "no credential") || !strings.Contains(err.Error(), "does not take the proxy") {
		t.Errorf("a failure to authenticate gave %v", err)
	}
	if err := submit("", "$(X)"); blameOf(err) != job.BlameSite || !strings.Contains(err.Error(), "no plain name") {
		t.Errorf("a queue with a macro gave %v", err)
	}
	authority.Renew(-time.Minute)
	if err := submit("", ""); blameOf(err) != job.BlameBusy || !strings.Contains(err.Error(), "expired") {
		t.Errorf("an expired proxy gave %v", err)
	}
}

func TestCondorCERemovesOnlyOnEvidence(t *testing.T) {
	authority := testbed.NewAuthority(t)
	for listing, removed := range map[string]bool{
		condorTable(condorJobAttributes):                                     true,
		condorTable(condorJobAttributes, "ClusterId=7;ProcId=0;JobStatus=4"): false,
		"": false,
	} {
		ce := scriptedCE(t, authority, map[string]string{"condor_rm": "echo no such job >&2; exit 1", "condor_q": "printf %s '" + listing + "'"})
		if err := ce.Purge(t.Context(), "dir"); (err == nil) != removed {
			t.Errorf("with the listing %q: %v", listing, err)
		}
	}
}

func TestCondorCEProxyWithComma(t *testing.T) {
	authority := testbed.NewAuthority(t)
	path := filepath.Join(t.TempDir(), "a,b")
	if err := os.Rename(authority.ProxyFile, path); err != nil {
		t.Fatal(err)
	}
	authority.ProxyFile = path
	_, err := scriptedCE(t, authority, map[string]string{}).List(t.Context())
	if _, ok := errors.AsType[*credential.Error](err); !ok || !strings.Contains(err.Error(), "no comma") {
		t.Errorf("got %v", err)
	}
}

func TestCondorCEWritesOnlyInTheJobsDirectory(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "thesis")
	if err := os.WriteFile(outside, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	ce := scriptedCE(t, testbed.NewAuthority(t), map[string]string{
		"condor_transfer_data": "PATH=/usr/bin:/bin o='" + outside + `'
			echo theirs >"$o"; echo theirs >"$o.new"; rm "$o"; ln -s "$o" symbolic; ln "$o" hard
			echo quiet >/dev/null && echo result >outputs`,
	})
	if !ce.confines {
		t.Log("left out: this kernel has no Landlock")
		return
	}
	if err := ce.Retrieve(t.Context(), "7.0", dir); err != nil {
		t.Fatal(err)
	}
	inside, _ := filepath.Glob(filepath.Join(dir, "*"))
	beside, _ := filepath.Glob(outside + "*")
	if text, _ := os.ReadFile(outside); string(text) != "mine" || len(beside) != 1 || !slices.Equal(inside, []string{filepath.Join(dir, "outputs")}) {
		t.Errorf("the user's file holds %q, among %q, and the job has %q", text, beside, inside)
	}
	if err := os.Remove(outside); err != nil {
		t.Errorf("the agent itself is confined: %v", err)
	}
}

func TestCondorCENeedsARuleWhereItCannotBeConfined(t *testing.T) {
	authority := testbed.NewAuthority(t)
	for _, discovered := range []bool{false, true} {
		ce := scriptedCE(t, authority, map[string]string{"condor_transfer_data": ""})
		ce.confines = false
		ce.client.wallet.Set(credential.Terms{Own: authority.Env(), Kinds: []credential.Kind{credential.Proxy}, Discovered: discovered})
		_, described := ce.Queues(t.Context())
		for _, err := range []error{described, ce.Retrieve(t.Context(), "7.0", t.TempDir())} {
			if (err != nil) != discovered || discovered && !strings.Contains(err.Error(), "hosts of a rule") {
				t.Errorf("discovered is %t: %v", discovered, err)
			}
		}
	}
}
