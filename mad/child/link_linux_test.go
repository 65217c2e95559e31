package child

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/yamux"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad"
)

// A mock plays a child that has been given the site here, and job 0 to run at it.
type mock struct {
	heard
	set     *Set
	mux     *yamux.Session
	control io.Writer
}

func newMock(t *testing.T) *mock {
	m := new(mock)
	m.set = newSet(m.options(t))
	m.set.Configure([]mad.Site{here})
	m.set.Do(runOrder(0, "true"))
	t.Cleanup(func() {
		m.set.end(errClosed)
		m.set.outbox.Close()
		must(t, m.set.queued.Close())
	})
	return m
}

// linkedMock returns a mock at the far end of a whole link.
func linkedMock(t *testing.T) *mock {
	m := newMock(t)
	ours, theirs := net.Pipe()
	go func() { m.ended <- m.set.converse(ours) }()
	var err error
	m.mux, err = yamux.Server(theirs, muxConfig())
	must(t, err)
	m.control, err = m.mux.Accept()
	must(t, err)
	return m
}

// onFakeClock runs a test with only the stream of news, as the multiplexer pools its timers.
func onFakeClock(t *testing.T, test func(*testing.T, *mock)) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t)
		r, w := io.Pipe()
		defer w.Close()
		m.control = w
		go func() { m.ended <- m.set.listen(r) }()
		test(t, m)
	})
}

func (m *mock) say(e mad.Event) { _, _ = m.control.Write(frame(news{e, math.MaxUint32})) }

func reportOf(r job.Report) mad.Event {
	if r.Token == "" {
		r.Token = "t.0"
	}
	return mad.Event{Site: here.Site, Report: &r}
}

var up = mad.Event{Site: here.Site, Host: &host.Host{Name: here.Site}}

func TestMisbehaviour(t *testing.T) {
	says := func(e mad.Event) func(*mock) { return func(m *mock) { m.say(e) } }
	sends := func(length int, data []byte) func(*mock) {
		return func(m *mock) {
			_, _ = m.control.Write(append(binary.BigEndian.AppendUint32(nil, uint32(length)), data...))
		}
	}
	ended := func(o *job.Outcome) mad.Event { return reportOf(job.Report{Phase: job.PhaseEnded, Outcome: o}) }
	for name, c := range map[string]struct {
		act  func(*mock)
		want string
	}{
		"another site":     {says(mad.Event{Site: "there", Host: &host.Host{Name: "there"}}), "was not given"},
		"another's name":   {says(mad.Event{Site: here.Site, Host: &host.Host{Name: "there"}}), "calls itself"},
		"no news":          {says(mad.Event{Site: here.Site}), "neither up nor down"},
		"two in one":       {says(mad.Event{Site: here.Site, Host: up.Host, Report: &job.Report{}}), "at once"},
		"pilots and more":  {says(mad.Event{Site: here.Site, Host: up.Host, Pilots: &pilot.News{}}), "at once"},
		"pilots elsewhere": {says(mad.Event{Site: "there", Pilots: &pilot.News{}}), "was not given"},
		"no such pilot":    {says(mad.Event{Site: here.Site, Pilots: &pilot.News{Pilots: []pilot.Status{{ID: "../1", State: pilot.Queued}}}}), "no pilot"},
		"another job":      {says(reportOf(job.Report{Job: 1, Phase: job.PhaseRunning})), "another job's"},
		"no outcome":       {says(ended(nil)), "no outcome"},
		"many values":      {says(ended(&job.Outcome{Passed: make([]job.Passed, maxItems)})), "values"},
		"a long message":   {sends(maxNews+1, nil), "the limit is"},
		"no CBOR":          {sends(1, []byte{0xff}), "cbor"},
		"a ping":           {func(m *mock) { _, _ = m.mux.Ping() }, errUnasked.Error()},
		"a stream":         {func(m *mock) { _, _ = m.mux.Open() }, errUnasked.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			m := linkedMock(t)
			c.act(m)
			m.wantEnd(t, c.want)
			equal(t, "events", m.all(), nil)
		})
	}
}

func TestNewsThatIsNotCurrent(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock) {
		running := reportOf(job.Report{Phase: job.PhaseRunning})
		m.say(reportOf(job.Report{Token: "of.another.user", Phase: job.PhaseRunning}))
		m.say(running)
		synctest.Wait()
		m.set.Do(job.Order{Verb: job.Forget, Site: here.Site, Token: "t.0"})
		m.set.Reconnect(here.Site) // the fourth command
		m.say(running)
		for begun := range uint64(5) {
			_, _ = m.control.Write(frame(news{up, begun}))
		}
		synctest.Wait()
		equal(t, "events", m.all(), []mad.Event{running, up})
	})
}

func TestNewsOfPilots(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock) {
		told := func(cores int) mad.Event {
			s := pilot.Status{ID: "1", State: pilot.Running, Granted: job.Resources{Cores: cores}}
			return mad.Event{Site: here.Site, Pilots: &pilot.News{Pilots: []pilot.Status{s}}}
		}
		m.set.Reconnect(here.Site)
		_, _ = m.control.Write(frame(news{told(-1), 0})) // from before that
		synctest.Wait()
		equal(t, "events", m.all(), []mad.Event{told(0)})
	})
}

func TestPace(t *testing.T) {
	const burst, perSecond = newsBurst / leastCost, newsRate / leastCost
	t.Run("a flood is left unread", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, m *mock) {
			one := frame(news{reportOf(job.Report{Phase: job.PhaseRunning}), 0})
			go func() { _, _ = m.control.Write(bytes.Repeat(one, 2*burst)) }()
			time.Sleep(10 * time.Second)
			synctest.Wait()
			if got, want := len(m.all()), freeReports+burst+10*perSecond; got < want || got > want+1 {
				t.Errorf("%d events, want %d", got, want)
			}
		})
	})
	t.Run("what was ordered is not held up", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, m *mock) {
			var all []byte
			for id := range job.ID(burst) {
				o := runOrder(id, "true")
				m.set.Do(o)
				all = append(all, bytes.Repeat(frame(news{reportOf(job.Report{Token: o.Token, Job: id, Phase: job.PhaseRunning}), 0}), 2)...)
			}
			go func() { _, _ = m.control.Write(all) }()
			synctest.Wait()
			equal(t, "events", len(m.all()), 2*burst)
		})
	})
}

func TestBadAnswers(t *testing.T) {
	for want, answer := range map[string][]byte{
		"longer than":  bytes.Repeat(frame(part{Data: make([]byte, maxPartData)}), 2*maxAnswer/maxPartData),
		"the limit is": frame(part{Data: make([]byte, maxPart)}),
		"empty part":   frame(part{}),
	} {
		t.Run(want, func(t *testing.T) {
			m := linkedMock(t)
			go func() {
				if stream, err := m.mux.Accept(); err == nil {
					_, _ = stream.Write(answer)
				}
			}()
			if _, _, err := m.set.Route(t.Context(), here.Site); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Route: %v", err)
			}
		})
	}
	onFakeClock(t, func(t *testing.T, m *mock) {
		if _, _, err := m.set.Route(t.Context(), here.Site); !errors.Is(err, errSilent) {
			t.Errorf("Route with no answer: %v", err)
		}
	})
}

func TestCountItems(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOf(rapid.StringN(0, 300, -1)).Draw(t, "texts")
		numbers := rapid.SliceOf(rapid.Int64()).Draw(t, "numbers")
		if got, want := countItems(codec.Encode([]any{texts, 0.1, numbers})), 4+len(texts)+len(numbers); got != want {
			t.Errorf("%d values, want %d", got, want)
		}
		junk := rapid.SliceOf(rapid.Byte()).Draw(t, "junk")
		if got := countItems(junk); got > len(junk) {
			t.Errorf("%d values in %d bytes", got, len(junk))
		}
	})
}

func TestRelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		r := newRelay(slog.New(slog.NewTextHandler(&log, nil)).With("user", "ann"))
		slog.New(slog.NewJSONHandler(r, nil)).Info("connection lost", "user", "root", "error", errors.New("no route"))
		_, _ = io.WriteString(r, "panic: ")
		_, _ = io.WriteString(r, strings.Repeat("x", 10*maxLine)+"\n"+strings.Repeat("more\n", lineBurst+5))
		time.Sleep(time.Second)
		_, _ = io.WriteString(r, "later\n")

		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		equal(t, "lines", len(lines), lineBurst+1)
		for i, want := range map[int]string{
			0:         `level=INFO msg=drivers user=ann said.error="no route" said.msg="connection lost" said.user=root`,
			1:         fmt.Sprintf(`level=WARN msg=drivers user=ann said.msg="panic: %s"`, strings.Repeat("x", maxLine-len("panic: "))),
			lineBurst: "level=WARN msg=drivers user=ann said.msg=later lines_dropped=7",
		} {
			_, got, _ := strings.Cut(lines[i], " ")
			equal(t, fmt.Sprint("line ", i), got, want)
		}
	})
}

func TestQuestionsToADeafChildDoNotPileUp(t *testing.T) {
	const questions = 600
	m := newMock(t)
	ours, theirs := net.Pipe()
	go func() { m.ended <- m.set.converse(ours) }()
	_, err := theirs.Read(make([]byte, 12)) // the opening of the first stream, and no more
	must(t, err)
	<-m.set.linked
	before := runtime.NumGoroutine()
	for range questions {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Microsecond)
		_, _, _ = m.set.Route(ctx, here.Site)
		cancel()
	}
	if left := runtime.NumGoroutine() - before; left > questions/4 {
		t.Errorf("%d questions that nobody waits for have left %d goroutines", questions, left)
	}
}
