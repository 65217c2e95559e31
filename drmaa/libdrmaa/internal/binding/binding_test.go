package binding

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/drmaa"
)

func (b Buffer) String() string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDo(t *testing.T) {
	for _, c := range []struct {
		work func() error
		code drmaa.Code
		says string
	}{
		{func() error { return nil }, 0, ""},
		{func() error { return errNoSession }, drmaa.ErrNoActiveSession, "no active session: call drmaa_init first"},
		{func() error { return errors.New("a\xffb") }, drmaa.ErrInternal, "a?b"},
		{func() error { panic("oops") }, drmaa.ErrInternal, "internal error: oops"},
	} {
		diagnosis := make(Buffer, 100)
		if code := Do(diagnosis, c.work); code != c.code || diagnosis.String() != c.says || Do(nil, c.work) != c.code {
			t.Errorf("got %d %q, want %d %q", code, diagnosis, c.code, c.says)
		}
	}
}

func TestBufferTakesTheMostWholeCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("aé€😀"))).Draw(t, "text")
		b := Buffer(bytes.Repeat([]byte{'#'}, rapid.IntRange(1, 20).Draw(t, "size")))
		b.fill(text)
		rest, begins := strings.CutPrefix(text, b.String())
		_, next := utf8.DecodeRuneInString(rest)
		if !begins || !utf8.ValidString(rest) || rest != "" && len(b.String())+next < len(b) {
			t.Fatalf("%d bytes took %q", len(b), b)
		}
	})
}

func TestFreedHandlesAreForgotten(t *testing.T) {
	var l Library
	var jt, names, values Handle
	l.current.Store(new(drmaa.Session))
	check(t, l.Allocate(&jt))
	check(t, l.Names(&names))
	check(t, l.GetVector(jt, new("drmaa_v_argv"), &values))
	if l.Allocate(nil) == nil || l.Delete(names) == nil || l.Release(jt) == nil || l.Count(JobIDs, names, new(int32)) == nil {
		t.Error("a null pointer or a handle of another type was taken")
	}
	check(t, errors.Join(l.Delete(jt), l.Release(names), l.Release(values)))
	for h := range l.templates.values.Range {
		t.Errorf("template %v is kept", h)
	}
	for h := range l.lists.values.Range {
		t.Errorf("list %v is kept", h)
	}
}

func TestAdoptEnvironment(t *testing.T) {
	before := os.Environ()
	t.Cleanup(func() { AdoptEnvironment(before) })
	AdoptEnvironment([]string{"KEPT=1", "CHANGED=1", "GONE=1"})
	AdoptEnvironment([]string{"KEPT=1", "CHANGED=a=b", "CHANGED=second", "EMPTY=", "junk", "=junk"})
	if diff := cmp.Diff([]string{"CHANGED=a=b", "EMPTY=", "KEPT=1"}, slices.Sorted(slices.Values(os.Environ()))); diff != "" {
		t.Error(diff)
	}
}

func TestStatus(t *testing.T) {
	for want, info := range map[string]drmaa.JobInfo{
		"[1 0 0 0 0] ":          {Outcome: drmaa.Exited},
		"[1 0 0 0 139] ":        {Outcome: drmaa.Exited, ExitStatus: 139},
		"[1 0 0 0 255] ":        {Outcome: drmaa.Exited, ExitStatus: 256},
		"[0 1 1 0 139] SIGSEGV": {Outcome: drmaa.Signaled, Signal: "SIGSEGV", CoreDumped: true},
		"[0 1 0 0 128] UNKNOWN": {Outcome: drmaa.Signaled, Signal: "signal 40"},
		"[0 0 0 1 255] ":        {Outcome: drmaa.Aborted},
	} {
		var n [5]int32
		s, name := statusOf(info), make(Buffer, 32)
		check(t, errors.Join(s.Exited(&n[0]), s.Signaled(&n[1]), s.CoreDumped(&n[2]), s.Aborted(&n[3]), s.ExitStatus(&n[4]), s.Signal(name)))
		if got := fmt.Sprint(n, " ", name); got != want {
			t.Errorf("%+v gives %q, want %q", info, got, want)
		}
	}
}

func TestUsage(t *testing.T) {
	ended := time.Date(2030, 1, 1, 9, 8, 7, 0, time.Local)
	got := usageOf(drmaa.JobInfo{Outcome: drmaa.Exited, ExitStatus: 3, Reason: "why", Usage: drmaa.Usage{
		SubmittedAt: time.Unix(100, 0), EndedAt: ended, Wall: 100*time.Hour + 61500*time.Millisecond,
		UserCPU: time.Second, SystemCPU: time.Second / 4, MaxRSS: 2 << 20, Transfer: time.Minute,
	}})
	want := fmt.Sprintf("submission_time=100 start_time=0 end_time=%d ru_wallclock=360061.5000 ru_utime=1.0000 ru_stime=0.2500 cpu=1.2500 "+
		"ru_maxrss=2048 exit_status=3 exit_time=09:08:07 cpu_time=100:01:01 xfr_time=00:01:00 reason=why", ended.Unix())
	if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
		t.Error(diff)
	}
}

func TestHeaderAgrees(t *testing.T) {
	header, err := os.ReadFile("../../drmaa.h")
	check(t, err)
	var named []string
	for _, m := range regexp.MustCompile(`#define (DRMAA_\w+) +(\S+)`).FindAllStringSubmatch(string(header), -1) {
		macro, value := m[1], m[2]
		if n, _ := strconv.ParseInt(value, 0, 0); strings.HasPrefix(macro, "DRMAA_PS_") && DescribeState(int(n)) != macro {
			t.Errorf("%s is %s, which is %s", macro, value, DescribeState(int(n)))
		}
		named = append(named, strings.Trim(value, `"`))
	}
	for _, name := range slices.Concat(scalar.names(), vector.names(), []string{allJobs, anyJob, drmaa.Index, drmaa.HomeDirectory, drmaa.WorkingDirectory}) {
		if !slices.Contains(named, name) {
			t.Errorf("drmaa.h has no name for %s", name)
		}
	}
}
