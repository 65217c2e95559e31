package web

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gridwright/gridwright/client"
)

func TestAStreamIsReadOnceWhileItIsWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun, ended atomic.Int32
		ts := newTails(func(ctx context.Context, _ client.JobID, _ client.Stream, _ int64, w io.Writer) error {
			begun.Add(1)
			defer ended.Add(1)
			_, _ = io.WriteString(w, strings.Repeat("x", 3*tailSize))
			_, _ = io.WriteString(w, "\xffend")
			<-ctx.Done()
			return ctx.Err()
		})
		defer ts.close()
		key := logKey{7, 1, false, client.Stdout}
		var last excerpt
		for range 5 {
			last = ts.read(key)
			time.Sleep(tailIdle / 2)
		}
		if !strings.HasSuffix(last.Text, "x\uFFFDend") || !last.Cut || len(last.Text) != tailSize+2 || begun.Load() != 1 || ended.Load() != 0 {
			t.Errorf("after %d reads, %d bytes are kept, and cut is %t", begun.Load(), len(last.Text), last.Cut)
		}
		time.Sleep(tailIdle)
		if synctest.Wait(); ended.Load() != 1 || len(ts.open) != 0 {
			t.Error("a stream that nobody watches is still followed")
		}
	})
}

func TestAReadThatBreaksOffIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("the site is down")
		answers := []excerpt{{Text: "hel", Trouble: down}, {Trouble: down}, {Text: "hello"}}
		ts := newTails(func(_ context.Context, _ client.JobID, _ client.Stream, _ int64, w io.Writer) error {
			answer := answers[0] // and a read of what is whole panics
			answers = answers[1:]
			_, _ = io.Copy(w, strings.NewReader(answer.Text))
			return answer.Trouble
		})
		defer ts.close()
		for _, want := range []excerpt{{Text: "hel", Trouble: down}, {Text: "hel", Trouble: down}, {Text: "hello", Final: true}, {Text: "hello", Final: true}} {
			next := time.After(tailRest + time.Millisecond)
			if got := ts.read(logKey{finished: true}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
			<-next
		}
	})
}
