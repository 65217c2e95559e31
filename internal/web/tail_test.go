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
		ts := newTails(func(ctx context.Context, _ client.JobID, _ client.Stream, _ bool, w io.Writer) error {
			begun.Add(1)
			defer ended.Add(1)
			_, _ = io.WriteString(w, strings.Repeat("x", 3*tailSize))
			_, _ = io.WriteString(w, "\xffend")
			<-ctx.Done()
			return ctx.Err()
		})
		defer ts.close()
		key := logKey{7, 1, client.Stdout}
		var last excerpt
		for range 5 {
			last = ts.read(key, false)
			time.Sleep(tailIdle / 2)
		}
		if !strings.HasSuffix(last.Text, "x\uFFFDend") || last.Skipped != 2*tailSize+4 || begun.Load() != 1 || ended.Load() != 0 {
			t.Errorf("after %d reads, %d bytes are skipped and %d kept", begun.Load(), last.Skipped, len(last.Text))
		}
		time.Sleep(tailIdle)
		if synctest.Wait(); ended.Load() != 1 || len(ts.open) != 0 {
			t.Error("a stream that nobody watches is still followed")
		}
	})
}

func TestAFailedReadIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trouble := errors.New("the site is down")
		ts := newTails(func(_ context.Context, _ client.JobID, _ client.Stream, _ bool, w io.Writer) error {
			if trouble == nil {
				_, _ = io.WriteString(w, "hello")
			}
			return trouble
		})
		defer ts.close()
		if got := ts.read(logKey{}, true); got.Trouble == nil {
			t.Errorf("got %+v from a site that is down", got)
		}
		trouble = nil
		synctest.Wait()
		if got := ts.read(logKey{}, true); got.Text != "hello" || got.Trouble != nil {
			t.Errorf("got %+v once it is up", got)
		}
	})
}
