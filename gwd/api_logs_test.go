package gwd_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
)

func TestLogsSpanPagesAndPassAFilter(t *testing.T) {
	r := newRig(t, fourSlots)
	r.submit(held(r.array(600, "true"))) // more than a page, with nothing to say
	r.wait(r.submit(r.array(3, "echo out${TASK_ID}; echo err${TASK_ID} >&2; exit ${TASK_ID}")))
	r.wait(r.submit(r.script("seq 20000"))) // several pieces
	logs := func(f client.Filter, only client.Stream) []string {
		return collect(r, r.Logs(t.Context(), f, only), func(p client.LogPiece) string {
			return fmt.Sprintf("%d %s %s%s", p.Job, p.Stream, p.Data, p.Error)
		})
	}
	want := []string{"600 stdout out0\n", "600 stderr err0\n", "601 stdout out1\n"}
	if got := logs(client.Filter{}, ""); len(got) < 8 || !slices.Equal(got[:3], want) {
		t.Errorf("all logs are %.20q, want them to begin with %q", got, want)
	}
	want = []string{"601 stderr err1\n", "602 stderr err2\n"}
	if got := logs(client.Filter{Failed: true}, client.Stderr); !slices.Equal(got, want) {
		t.Errorf("the failed jobs' errors are %q, want %q", got, want)
	}
	long := collect(r, r.Logs(t.Context(), client.Filter{Selection: jobs(603)}, ""), func(p client.LogPiece) string { return string(p.Data) })
	if got := strings.Join(long, ""); got != r.stdout(603) || !strings.HasSuffix(got, "\n20000\n") {
		t.Errorf("the %d pieces of a long stream add up to %d bytes, want %d", len(long), len(got), len(r.stdout(603)))
	}
}
