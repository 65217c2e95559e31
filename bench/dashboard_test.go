package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

// dashboard times the views of a daemon that holds a million tasks, beside those of one with a thousandth of them.
func dashboard(b *bench) {
	const limit = 200 * time.Millisecond
	n, few := b.size(fullArray), b.size(fullArray/1000)
	large, small := b.watched(n), b.watched(few)
	for _, v := range []struct{ work, path, shows string }{
		{"The dashboard's overview with an array of " + count(n), "", "Job graph"},
		{"… the array's page", "arrays/0", "a0[7]"},
		{"… its failed tasks, of which there is none", "arrays/0?state=failed", "No failed jobs"},
		{"… a running task's page", "jobs/1", "Attempts"},
	} {
		ours, baseline := interleave(10*b.rounds, large.view(v.path, v.shows), small.view(v.path, v.shows))
		b.add(compare(v.work, ours, "of "+count(few), baseline).against(under(limit, ours)))
	}
	ours, baseline := interleave(10*b.rounds, large.top, small.top)
	b.add(compare("`gw top --once` with that array", ours, "of "+count(few), baseline).against(under(limit, ours)))
	large.gw("kill", "a0")
	small.gw("kill", "a0")
}

// A watchedRig has gw web, and an array that takes every slot.
type watchedRig struct {
	*rig
	Port  int
	Token string
}

func (b *bench) watched(tasks int) *watchedRig {
	r := &watchedRig{rig: b.newRig(local)}
	r.gw("submit", "-n", strconv.Itoa(tasks), "--", "sleep", "600")
	testbed.Eventually(b, "every slot is taken", func() bool { return r.latest().Tally.Running == slots })
	web := r.command("web", "--json")
	out, err := web.StdoutPipe()
	b.must(err)
	b.must(web.Start())
	b.Cleanup(func() { _ = web.Wait() })
	b.must(json.NewDecoder(out).Decode(r))
	return r
}

func (r *watchedRig) top() time.Duration { return r.gw("top", "--once") }

// view times a view, which must show some words.
func (r *watchedRig) view(path, shows string) trial {
	return func() time.Duration {
		req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/view/%s", r.Port, path), nil)
		r.must(err)
		req.Header.Set("Authorization", "Bearer "+r.Token)
		var page []byte
		took := timed(func() {
			resp, err := http.DefaultClient.Do(req)
			r.must(err)
			defer resp.Body.Close()
			page, err = io.ReadAll(resp.Body)
			r.must(err)
		})
		if !strings.Contains(string(page), shows) {
			r.Fatalf("the view %q lacks %q:\n%s", path, shows, page)
		}
		return took
	}
}
