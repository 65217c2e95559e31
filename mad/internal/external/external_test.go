package external

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/job"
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
		"xrsl": `&(jobName="gw-1")` + relations + `(wallTime="2")(memory="151")`,
		"jdl": `[JobType = "Normal";Executable = ".gw_a_1/.wrapper";StdOutput = ".gw_a_1/stdout.wrapper";StdError = ".gw_a_1/stderr.wrapper";` +
			`Environment = {"GW_USER=a\")(x=\"\\<&","GW_JOB_ID=7"};BatchSystem = "pbs";QueueName = "a\")(x=\"\\<&";CpuNumber = 2;]`,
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

func TestConversation(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir, j := t.Context(), t.TempDir(), sample
	mad := wire.MAD{Program: filepath.Join(dir, "mad")}
	must(os.WriteFile(mad.Program, []byte(logging), 0o700))
	r, err := New(Config{External: wire.External{Execution: mad, Transfer: mad, Format: "rsl"}, Host: "ce", Manager: "pbs", Storage: "se", Dir: dir})
	must(err)
	defer r.Close()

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
