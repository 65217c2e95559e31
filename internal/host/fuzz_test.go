package host

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		`A = "[a-" | !(B > -1);`, `if(has(A, 'x'), 1 / 0, max(${B}, .5))`, "A in [1,\n(", `A = "\"`,
		`HUGE * HUGE - HUGE * X`, `ARCH = "x86*" & SITE != WANTED & X in [1, 2]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		for _, kind := range []string{"requirements", "rank"} {
			got, err := evaluate(kind, src, sample)
			if err != nil {
				e, ok := errors.AsType[*SyntaxError](err)
				if !ok || e.Column < 1 || e.Column > utf8.RuneCountInString(src)+1 || strings.Contains(e.Cause, "\n") {
					t.Errorf("%s: %q is not one line that names a column", kind, err)
				}
				continue
			}
			if n, ok := got.(float64); ok && (math.IsNaN(n) || math.IsInf(n, 0)) {
				t.Errorf("the rank is %v", n)
			}
			if spaced, err := evaluate(kind, "\t"+src+"\r\n", sample); len(src) < maxSourceBytes-3 && (err != nil || spaced != got) {
				t.Errorf("%s: blanks around it turn %v into %v, %v", kind, got, spaced, err)
			}
		}
		if r, err := CompileRequirements(src); err == nil && r.Match(sample) != (r.Unmet(sample) == "") {
			t.Errorf("Match = %t, but Unmet = %q", r.Match(sample), r.Unmet(sample))
		}
	})
}

func FuzzReadHosts(f *testing.F) {
	f.Add("HOSTNAME=\"a b\" LOAD=0.5 TAGS=a,b OLD= QUEUE_NAME[4]=long COST[4]=2 # note\n\nHOSTNAME = b; X = -1.\n")
	f.Add("# hosts\nHOSTNAME=a LOAD=1,5")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ReadHosts("hosts", strings.NewReader(text))
		if err != nil {
			var line int
			_, unplaced := fmt.Sscanf(err.Error(), "hosts:%d:", &line)
			if (unplaced != nil || line < 1 || line > 1+strings.Count(text, "\n")) && !strings.HasPrefix(err.Error(), "hosts: no hosts") {
				t.Fatalf("%v names no line of the file", err)
			}
			return
		}
		for _, h := range got {
			if h.Name == "" || len(h.Queues) == 0 {
				t.Errorf("%+v lacks a name or a queue", h)
			}
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\uFEFF") {
			return
		}
		windows, err := ReadHosts("hosts", strings.NewReader("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))
		if diff := cmp.Diff(got, windows); err != nil || diff != "" {
			t.Errorf("a BOM and CRLF change the hosts: %v\n%s", err, diff)
		}
	})
}
