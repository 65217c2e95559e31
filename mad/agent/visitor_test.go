package agent

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A copy of the bulletin may be made in the middle of any entry.
func TestBulletinCutShort(t *testing.T) {
	v := &visitor{dir: attemptDir(t.TempDir())}
	var ends []int64
	for _, s := range []standing{waiting, deciding, started} {
		if err := v.post(func(b *bulletin) { b.Standing = s }); err != nil {
			t.Fatal(err)
		}
		ends = append(ends, v.length)
	}
	for length := v.length; length >= 0; length-- {
		if err := os.Truncate(v.dir.file(bulletinFile), length); err != nil {
			t.Fatal(err)
		}
		b, err := readBulletin(v.dir.file(bulletinFile))
		if (err != nil) != (length < ends[0]) || (b.Standing != waiting) != (length >= ends[1]) || (b.Standing == started) != (length == ends[2]) {
			t.Errorf("%d bytes of entries that end at %v gave %+v, %v", length, ends, b, err)
		}
	}
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		files []string
		want  standing
	}{
		{[]string{batch.Wrapper}, started},
		{[]string{batch.Wrapper, barFile}, declined},
		{nil, declined}, // the directory is being removed
	} {
		v := &visitor{dir: attemptDir(t.TempDir())}
		for _, name := range c.files {
			if err := os.WriteFile(v.dir.file(name), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		goAhead, err := v.decide(&hold{patient: t.Context()})
		if b, _ := readBulletin(v.dir.file(bulletinFile)); err != nil || b.Standing != c.want || goAhead != (c.want == started) {
			t.Errorf("with %q: %t, %v and %+v; want the standing %d", c.files, goAhead, err, b, c.want)
		}
	}
}

func TestExplainEviction(t *testing.T) {
	task := &wire.Task{Resources: job.Resources{Walltime: 3600}}
	for stayed, want := range map[time.Duration]job.Blame{58 * time.Minute: job.BlameLost, 3590 * time.Second: job.BlameJob} {
		r := wire.Result{Fault: job.Lost(errEvicted.Error())}
		if explainEviction(&r, task, stayed); r.Fault.Blame != want {
			t.Errorf("after %s: %+v, want the blame %q", stayed, r.Fault, want)
		}
	}
}

// A pulsing is a site where every file holds the same time.
type pulsing struct {
	batch.Remote
	at time.Time
}

func (p pulsing) Fetch(_ context.Context, _ string, f batch.File) error {
	return os.WriteFile(f.Local, []byte(p.at.Format(time.DateTime)), 0o600)
}

func TestOnlyAStillPulseIsDeath(t *testing.T) {
	j := &journey{attempt: &attempt{dir: attemptDir(t.TempDir())}}
	for i, second := range []int64{1, 2, 2} {
		j.remote = pulsing{at: time.Unix(second, 0)}
		if j.feelPulse(t.Context()); j.tr.goneAt.IsZero() != (i < 2) {
			t.Errorf("at look %d the job is gone since %v", i, j.tr.goneAt)
		}
		j.pulseAt = j.pulseAt.Add(-2 * deadPulse)
	}
}
