package gwd_test

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

func in(session string, request client.Request) client.Request {
	request.Session = session
	return request
}

func jobID(j client.Job) client.JobID { return j.ID }

func TestASessionFindsItsJobsAgain(t *testing.T) {
	r := newRig(t, fourSlots)
	r.wait(r.submit(in("a", r.array(3, "true"))))
	r.submit(in("ab", held(r.script("true"))))
	r.submit(held(r.script("true")))
	r.submit(in("a", held(r.script("true"))))
	r.control(client.Dismiss, jobs(1))
	r.stop()
	r.start()
	for _, c := range []struct {
		filter client.Filter
		want   []client.JobID
	}{
		{client.Filter{Session: "a"}, []client.JobID{0, 1, 2, 5}},
		{client.Filter{Session: "a", Undismissed: true}, []client.JobID{0, 2, 5}},
		{client.Filter{Session: "a", Selection: jobs(2, 3, 4)}, []client.JobID{2}},
		{client.Filter{Session: "none"}, nil},
	} {
		if got := collect(r, r.Jobs(t.Context(), c.filter), jobID); !slices.Equal(got, c.want) {
			t.Errorf("%+v lists %v, want %v", c.filter, got, c.want)
		}
	}

	_, err := r.Purge(t.Context(), client.Purge{All: true})
	r.check(err)
	if checkup, err := r.Check(t.Context()); err != nil || len(checkup.Problems) > 0 {
		t.Errorf("after a purge the check gives %+v, %v", checkup, err)
	}
	_, err = r.Submit(t.Context(), in("a b", r.script("true")))
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Code != client.Invalid {
		t.Errorf("a name with a blank gives %v", err)
	}
}

func TestWatchTellsOfEveryEnd(t *testing.T) {
	r := newRig(t, fourSlots)
	r.wait(r.submit(in("s", r.script("true"))))
	next, stop := iter.Pull2(r.Watch(t.Context(), client.Filter{Session: "s", States: []client.State{client.Done, client.Killed}}))
	defer stop()
	take := func(n int) (ids []client.JobID) {
		for range n {
			j, err, _ := next()
			r.check(err)
			ids = append(ids, j.ID)
		}
		return slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	if got := take(1); got[0] != 0 {
		t.Fatalf("the list has %v", got)
	}
	r.wait(r.submit(r.script("true")))
	r.submit(in("s", r.array(200, "true")))
	r.control(client.Kill, r.submit(in("s", held(r.array(3000, "true")))).Selection())
	if got := take(3200); len(got) != 3200 || got[0] != 2 {
		t.Errorf("%d jobs came, from job %d", len(got), got[0])
	}
}

func TestRetentionSparesWhatASessionHasNotSeen(t *testing.T) {
	r := newRig(t, "{sites: [{name: here}], retention: 1s}")
	r.wait(r.submit(in("s", r.array(2, "true"))))
	r.control(client.Dismiss, jobs(0))
	r.submit(r.script("true"))
	testbed.Eventually(t, "only the session's jobs are left", func() bool { return slices.Equal(r.ids(), []client.JobID{0, 1}) })
	r.control(client.Dismiss, jobs(1))
	testbed.Eventually(t, "they go once they are dismissed", func() bool { return len(r.ids()) == 0 })
}

func TestTheClockStartsAndEndsJobs(t *testing.T) {
	r := newRig(t, fourSlots)
	request := r.script(untilOpen)
	request.NotBefore = time.Now().Add(500 * time.Millisecond)
	request.NotAfter = request.NotBefore.Add(2 * time.Second)
	r.wait(r.submit(request))
	j, err := r.Job(t.Context(), 0)
	r.check(err)
	if j.Reason != "killed at its deadline" || j.EndedAt.Before(request.NotAfter) || j.StartedAt != nil && j.StartedAt.Before(request.NotBefore) {
		t.Errorf("the job is %+v", j)
	}

	request.NotBefore, request.NotAfter = time.Now().Add(time.Hour), time.Time{}
	if j, err = r.Job(t.Context(), r.submit(request).FirstID); err != nil || j.HeldBy != client.HeldByTime {
		t.Errorf("a job for later is %+v, %v", j, err)
	}
}

func TestADeadlineSparesTheResultOfAProgramThatHasEnded(t *testing.T) {
	r := newRig(t, fourSlots)
	request := r.script(untilOpen + "; echo in time")
	request.NotAfter = time.Now().Add(3 * time.Second)
	receipt := r.submit(request)
	r.awaitState(0, client.Running)
	r.stop()
	r.open()
	testbed.Eventually(t, "the deadline has passed", func() bool { return time.Now().After(request.NotAfter) })
	r.start()
	r.wait(receipt)
	if j, err := r.Job(t.Context(), 0); err != nil || !j.Succeeded() || r.stdout(0) != "in time\n" {
		t.Errorf("the job is %+v, %v", j, err)
	}
}

func TestALogIsReadAsSoonAsTheDaemonIsBack(t *testing.T) {
	r := newRig(t, fourSlots)
	receipt := r.submit(r.script("echo hi; " + untilOpen))
	testbed.Eventually(t, "the job has written", func() bool { return r.stdout(0) == "hi\n" })
	r.stop()
	r.launch()
	var out strings.Builder
	var err error
	testbed.Eventually(t, "the daemon answers", func() bool {
		err = r.Log(t.Context(), 0, client.Stdout, false, &out)
		return !errors.Is(err, client.ErrNoDaemon)
	})
	if err != nil || out.String() != "hi\n" {
		t.Errorf("the first answer is %q, %v", out.String(), err)
	}
	r.open()
	r.wait(receipt)
}
