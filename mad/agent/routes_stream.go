package agent

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

func (a *agent) sendStream(w io.Writer, r *http.Request, t *attempt) error {
	stream := job.Stream(r.PathValue("stream"))
	offset, err := strconv.ParseInt(r.FormValue("offset"), 10, 64)
	if err != nil || !slices.Contains(job.Streams[:], stream) {
		return fmt.Errorf("no stream %s", r.URL)
	}
	tail, _ := strconv.ParseInt(r.FormValue("tail"), 10, 64) // 0 if there is none
	var peekedAt time.Time
	for quiet := time.Now(); ; {
		if s := a.site.current(); s.Remote() && time.Since(peekedAt) >= s.PollInterval {
			t.awaitPeek(r.Context())
			peekedAt = time.Now()
		}
		if tail > 0 {
			offset, tail = max(offset, sizeOf(t.dir.stream(stream))-tail), 0
		}
		last := t.over() || !r.Form.Has("follow")
		n, err := copyFrom(w, t.dir.stream(stream), offset)
		if last || err != nil {
			return err
		}
		if offset += n; n > 0 {
			quiet = time.Now()
			w.(http.Flusher).Flush()
		}
		select {
		case <-t.done:
		case <-time.After(min(max(time.Since(quiet)/10, 20*time.Millisecond), time.Second)):
		case <-r.Context().Done():
			return context.Cause(r.Context())
		}
	}
}

// awaitPeek has the streams so far brought from a remote site, if that is soon done.
func (t *attempt) awaitPeek(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for ask, answer := t.peeks, make(chan struct{}); ; ask = nil {
		select {
		case ask <- answer:
			continue
		case <-answer:
		case <-t.done:
		case <-ctx.Done():
		}
		return
	}
}
