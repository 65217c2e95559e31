package gwd_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/client"
)

// testdata/format1 is the state directory that a daemon of format 1 left. Every later
// version must open it whole, so it is never made again.
func TestFormat1OpensAndGoesOn(t *testing.T) {
	r := newRig(t, "sites: [{name: here}, {name: closed}]")
	r.stop()
	r.check(os.RemoveAll(r.home.Store()))
	r.check(os.CopyFS(string(r.home), os.DirFS("testdata/format1")))
	r.start()

	describe := func(j client.Job) string {
		return fmt.Sprintf("%d %s attempts=%d dismissed=%t %q", j.ID, j.State, j.Attempts, j.Dismissed, r.stdout(j.ID))
	}
	want := []string{
		`0 done attempts=1 dismissed=true "hello\n"`,
		`1 done attempts=2 dismissed=false ""`, // exit code 3, retried
		`2 failed attempts=1 dismissed=false ""`,
		// An array with rows,
		`3 done attempts=1 dismissed=false "one\n"`,
		`4 held attempts=0 dismissed=false ""`,
		`5 killed attempts=0 dismissed=false ""`,
		// and one that follows it task by task.
		`6 done attempts=1 dismissed=false "child 0\n"`,
		`7 held attempts=0 dismissed=false ""`,
		`8 held attempts=0 dismissed=false ""`,
		`9 stopped attempts=1 dismissed=false ""`,
	}
	if diff := cmp.Diff(want, collect(r, r.Jobs(t.Context(), client.Filter{}), describe)); diff != "" {
		t.Fatal(diff)
	}
	if history, err := r.History(t.Context(), 2); err != nil || history[0].Host != "here" || history[0].Detail != "missing output: absent" {
		t.Errorf("the history of job 2 is %+v, %v", history, err)
	}
	if hosts, err := r.Hosts(t.Context()); err != nil || hosts[1].State != client.HostDrained {
		t.Errorf("the hosts are %+v, %v; want the second drained", hosts, err)
	}
	repeated := r.script("true")
	repeated.Key = "first"
	if old, next := r.submit(repeated).FirstID, r.submit(r.script("true")).FirstID; old != 0 || next != 10 {
		t.Errorf("a repeated key gave job %d and a new request job %d, want 0 and 10", old, next)
	}

	r.control(client.Release, jobs(4))
	r.control(client.Retry, jobs(5))
	r.control(client.Resume, jobs(9))
	progress, err := r.Wait(t.Context(), client.Wait{Selection: jobs(4, 5, 7, 8, 9, 10)}, nil)
	if err != nil || progress.Tally.Succeeded != 6 {
		t.Errorf("the rest ended with %+v, %v", progress.Tally, err)
	}
	if got := r.stdout(3) + r.stdout(4) + r.stdout(5) + r.stdout(8); got != "one\ntwo words\nthree\nchild 2\n" {
		t.Errorf("they printed %q", got)
	}
}
