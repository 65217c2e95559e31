package external

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/coproc"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const awkward = `a")(x="\<&`

var sample = batch.RemoteJob{
	Name: "gw-1", Dir: ".gw_a_1", Queue: awkward, Resources: job.Resources{Cores: 2, Walltime: 61, Memory: 301},
	Facts: []string{"GW_USER=" + awkward, "GW_JOB_ID=7", "GW_JOB_HOME=/home/a"},
}

func TestLineFormats(t *testing.T) {
	const relations = `(executable=".gw_a_1/.wrapper")(stdout=".gw_a_1/stdout.wrapper")(stderr=".gw_a_1/stderr.wrapper")` +
		`(environment=(GW_USER "a"")(x=""\<&")(GW_JOB_ID 7))(count=2)(queue="a"")(x=""\<&")`
	for format, want := range map[string]string{
		"rsl":  `&(jobtype="single")` + relations + `(maxWallTime="2")(maxMemory="301")`,
		"xrsl": `&(jobName="gw-1")` + relations + `(countpernode=2)(wallTime="2")(memory="151")`,
		"jdl": `[JobType = "Normal";Executable = ".gw_a_1/.wrapper";StdOutput = ".gw_a_1/stdout.wrapper";StdError = ".gw_a_1/stderr.wrapper";` +
			`Environment = {"GW_USER=a\")(x=\"\\<&","GW_JOB_ID=7"};BatchSystem = "pbs";QueueName = "a\")(x=\"\\<&";CpuNumber = 2;SMPGranularity = 2;]`,
	} {
		if diff := cmp.Diff(want+"\n", formats[format](describe(sample, "pbs"))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
	for format, write := range formats {
		if text := strings.ToLower(write(describe(batch.RemoteJob{Queue: "-"}, "pbs"))); strings.Contains(text, "queue") || strings.Contains(text, "time") {
			t.Errorf("%s has a queue or a limit that was not set: %s", format, text)
		}
	}
}

func TestOnlyMPIJobsSpread(t *testing.T) {
	mpi := sample
	mpi.Resources.Ranks = 2
	for format, word := range map[string]string{"xrsl": "countpernode", "jdl": "SMPGranularity", "jsdl": "TotalResourceCount"} {
		write := formats[format]
		if !strings.Contains(write(describe(sample, "pbs")), word) || strings.Contains(write(describe(mpi, "pbs")), word) {
			t.Errorf("%s: want %s for a job on one node, and only then", format, word)
		}
	}
}

func TestXMLFormats(t *testing.T) {
	type read struct {
		Queue       string   `xml:"queue"`
		Values      []string `xml:"environment>value"`
		Minutes     int      `xml:"maxWallTime"`
		Environment []string `xml:"JobDescription>Application>POSIXApplication>Environment"`
		Seconds     int      `xml:"JobDescription>Application>POSIXApplication>WallTimeLimit"`
		Bytes       int      `xml:"JobDescription>Application>POSIXApplication>MemoryLimit"`
	}
	for format, want := range map[string]read{
		"rsl2": {Queue: awkward, Values: []string{awkward, "7"}, Minutes: 2},
		"jsdl": {Environment: []string{awkward, "7"}, Seconds: 120, Bytes: 301 << 20},
	} {
		var got read
		err := xml.Unmarshal([]byte(formats[format](describe(sample, "pbs"))), &got)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", format, err, diff)
		}
	}
}

func TestIDsGoRound(t *testing.T) {
	var pool idPool
	first, _ := pool.take()
	pool.release(first)
	for i := 1; i <= coproc.MaxJobs; i++ {
		if id, err := pool.take(); id != strconv.Itoa(i%coproc.MaxJobs) || err != nil {
			t.Fatalf("ID %d is %q, %v", i, id, err)
		}
	}
	if id, err := pool.take(); !errors.Is(err, errNoID) {
		t.Errorf("got %q, %v from a full pool", id, err)
	}
}

// logging plays both MADs, and tells them apart by the number of fields.
const logging = `#!/bin/sh
while read -r line; do
	echo "$line" >>log
	set -- $line
	case $#.$1 in
	6.INIT) echo INIT - - SUCCESS gsiftp://staging;;
	6.RMDIR) echo RMDIR $2 - FAILURE absent;;
	6.*) echo $1 $2 $3 SUCCESS -;;
	4.INIT) echo INIT - SUCCESS -;;
	4.SUBMIT) echo CALLBACK $2 FAILURE no route; echo SUBMIT $2 SUCCESS h:1;;
	4.POLL) echo POLL $2 FAILURE unknown;;
	4.RECOVER) echo RECOVER $2 SUCCESS ACTIVE;;
	4.CANCEL) echo CALLBACK $2 SUCCESS FAILED; echo CANCEL $2 SUCCESS -;;
	esac
done`

// scripted returns a remote whose MADs are both script, which runs in dir.
func scripted(t *testing.T, script string, timeout time.Duration) (r batch.Remote, dir string) {
	dir = t.TempDir()
	mad := wire.MAD{Program: filepath.Join(dir, "mad")}
	if err := os.WriteFile(mad.Program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	r, err := New(Config{External: wire.External{Execution: mad, Transfer: mad, Format: "rsl", Timeout: timeout}, Host: "ce", Manager: "pbs", Storage: "se", Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r, dir
}

// A copy that END has aborted gets no reply. It must not keep a later hang from being seen.
func TestAbortedCopy(t *testing.T) {
	r, dir := scripted(t, `#!/bin/sh
while read -r op id rest; do case $op in
	INIT) echo INIT - - SUCCESS -;;
	START|END) echo $op $id - SUCCESS -;;
	CP) echo >copying;;
esac; done`, 2*time.Second)
	wanted, cancel := context.WithCancel(t.Context())
	sent := make(chan error)
	go func() { sent <- r.Send(wanted, "d", batch.File{Name: "a", Local: "/a", Size: 1 << 40}) }()
	testbed.Eventually(t, "the copy has begun", func() bool {
		_, err := os.Stat(filepath.Join(dir, "copying"))
		return err == nil
	})
	cancel()
	if err := <-sent; !errors.Is(err, context.Canceled) {
		t.Errorf("the copy ended with %v", err)
	}
	patience, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if err := r.Remove(patience, "d"); err == nil || !strings.Contains(err.Error(), "no answer to RMDIR") {
		t.Errorf("got %v, want the hang found", err)
	}
}

// Else a MAD that calls back at each poll would be polled without a pause.
func TestRepeatedCallbackIsNoChange(t *testing.T) {
	r, _ := scripted(t, `#!/bin/sh
while read -r op id rest; do case $op in
	INIT) echo INIT - SUCCESS -;;
	*) echo CALLBACK $id SUCCESS ACTIVE; echo $op $id SUCCESS ACTIVE;;
esac; done`, 0)
	for _, want := range []int{1, 0} {
		if _, err := r.Poll(t.Context(), "a", "h"); err != nil || len(r.Changed("a")) != want {
			t.Fatalf("got %d changes, %v; want %d", len(r.Changed("a")), err, want)
		}
		for range want {
			<-r.Changed("a")
		}
	}
}

func TestConversation(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, j := t.Context(), sample
	r, dir := scripted(t, logging, 0)
	must(r.Make(ctx, "d"))
	must(r.Send(ctx, "d", batch.File{Name: "a", Local: "/a", Executable: true}, batch.File{Name: "b", Local: "/b"}))
	must(r.Fetch(ctx, "d", batch.File{Name: "c", Local: "/c"}))
	j.Local = dir
	handle, err := r.Submit(ctx, j)
	must(err)
	<-r.Changed(j.Name)
	if e, err := r.Poll(ctx, j.Name, handle); err == nil {
		t.Errorf("a failed poll gave %+v", e)
	}
	must(r.Cancel(ctx, j.Name, handle))
	if e, err := r.Poll(ctx, j.Name, handle); err != nil || e.State != batch.Over {
		t.Errorf("got %+v, %v after the callback", e, err)
	}

	log, err := os.ReadFile(filepath.Join(dir, "log"))
	must(err)
	want := `INIT 10000 - - - -
START 0 - - - -
RMDIR 0 - - gsiftp://se/~/d/ -
MKDIR 0 - - gsiftp://se/~/d/ -
END 0 - - - -
START 1 - - - -
CP 1 0 X file:///a gsiftp://se/~/d/a
CP 1 1 - file:///b gsiftp://se/~/d/b
END 1 - - - -
START 2 - - - -
CP 2 0 - gsiftp://se/~/d/c file:///c
END 2 - - - -
INIT 10000 - -
SUBMIT 0 ce/pbs ` + dir + `/job.rsl.0
POLL 0 - -
RECOVER 0 h:1 -
CANCEL 0 - -
`
	if diff := cmp.Diff(want, string(log)); diff != "" {
		t.Errorf("what the MADs got (-want +got):\n%s", diff)
	}
}
