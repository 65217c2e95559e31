package info

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// A script is a source that gives its answers in turn, and notes what it is asked when.
// For the answer "hang" it waits out its time.
type script struct {
	began   time.Time
	answers []string
	asked   []string
}

func (s *script) Discover(ctx context.Context) (Answer, error) { return s.answer(ctx, "discover") }

func (s *script) Monitor(ctx context.Context, hosts []string) (Answer, error) {
	return s.answer(ctx, fmt.Sprint("monitor ", hosts))
}

func (s *script) Close() { s.asked = append(s.asked, "close") }

func (s *script) answer(ctx context.Context, question string) (Answer, error) {
	s.asked = append(s.asked, fmt.Sprint(time.Since(s.began), " ", question))
	said := s.answers[0]
	if s.answers = s.answers[min(1, len(s.answers)-1):]; said == "hang" {
		<-ctx.Done()
		return Answer{}, ctx.Err()
	}
	return Answer{Entries: entries(said)}, nil
}

// watchFor watches a script for a span, and returns what it was asked and the first and
// last news.
func watchFor(span time.Duration, o Options, identity string, answers ...string) (asked []string, first, last News) {
	source, once := &script{began: time.Now(), answers: answers}, sync.Once{}
	o.Emit = func(n News) { once.Do(func() { first = n }); last = n }
	set := NewSet(o)
	set.Configure([]Watch{{
		Name: "directory", Source: source, Identity: identity,
		DiscoveryInterval: 150 * time.Second, MonitoringInterval: time.Minute, Timeout: 10 * time.Second,
	}})
	time.Sleep(span) // on the bubble's clock
	set.Close()
	return source.asked, first, last
}

func TestWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		o := Options{Dir: t.TempDir(), Log: slog.New(slog.NewTextHandler(&log, nil))}
		asked, _, last := watchFor(5*time.Minute, o, "one", "a:1 -x:1", "a:2 -x:1", "a:2 -x:1", "hang", "a:3 b:1 -x:1")
		want := []string{"0s discover", "1m0s monitor [a]", "2m0s monitor [a]", "2m30s discover", "3m40s discover", "4m40s monitor [a b]", "close"}
		if diff := cmp.Diff(want, asked); diff != "" || show(last.View) != "a:3 b:1" {
			t.Errorf("the view is %q; questions (-want +got):\n%s", show(last.View), diff)
		}
		if strings.Count(log.String(), "is refused") != 1 || strings.Count(log.String(), "timeout of 10s") != 1 {
			t.Errorf("each fault is to be logged once:\n%s", &log)
		}

		_, first, last := watchFor(time.Minute, o, "one", "hang")
		if !first.Recalled || last.Recalled || show(last.View) != "a:3 b:1" || last.Trouble == "" {
			t.Errorf("with the source down from the start, the news is %+v and then %+v", first, last)
		}
		if _, first, _ := watchFor(time.Second, o, "another", "hang"); len(first.Hosts) > 0 {
			t.Errorf("a source that is asked something else recalls %q", show(first.View))
		}
	})
}

func TestAReloadHandsTheViewOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var recalled News
		set := NewSet(Options{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Emit: func(n News) {
			if n.Recalled {
				recalled = n
			}
		}})
		defer set.Close()
		for _, step := range []struct{ identity, answer, want string }{{"one", "a:1", ""}, {"one", "hang", "a:1"}, {"another", "hang", ""}} {
			set.Configure(nil)
			set.Configure([]Watch{{
				Name: "directory", Source: &script{answers: []string{step.answer}}, Identity: step.identity,
				DiscoveryInterval: time.Hour, MonitoringInterval: time.Hour, Timeout: time.Hour,
			}})
			synctest.Wait()
			if got := show(recalled.View); got != step.want {
				t.Errorf("%+v starts from %q", step, got)
			}
			if err := os.RemoveAll(set.Dir); err != nil {
				t.Fatal(err)
			}
		}
	})
}
