package host

import (
	"encoding/json"
	"errors"
	"os"
	"testing"
)

// additions are the cases that GridWay rejects and that have a meaning here.
var additions = map[string]any{
	`CPU_MHZ >= 3000`:              true,
	`CPU_MHZ == 3201`:              true,
	`CPU_MHZ > 1 && NODECOUNT > 1`: true,
	`3000 < CPU_MHZ`:               true,
	`FREE_MEM_MB < SIZE_MEM_MB`:    true,
	`CPU_MHZ > 1000 + 1`:           true,
	`CPU_MHZ * 1.5`:                4801.5,
}

// The wanted values are those that GridWay's own parser gives.
func TestGridWayCases(t *testing.T) {
	data, err := os.ReadFile("testdata/expressions.json")
	if err != nil {
		t.Fatal(err)
	}
	var suite struct {
		Hosts map[string]string
		Cases []struct {
			Kind, Expr, Host string
			Queue            int
			Want             any
		}
	}
	if err := json.Unmarshal(data, &suite); err != nil {
		t.Fatal(err)
	}
	if len(suite.Cases) != 77 {
		t.Fatalf("read %d cases, want 77", len(suite.Cases))
	}
	for _, c := range suite.Cases {
		h, err := ParseAttributes(suite.Hosts[c.Host])
		if err != nil {
			t.Fatal(err)
		}
		want := c.Want
		if added, ok := additions[c.Expr]; ok {
			want = added
		}
		got, err := evaluate(c.Kind, c.Expr, h.Scope(c.Queue))
		if _, ok := errors.AsType[*SyntaxError](err); ok {
			got = "error"
		}
		if got != want {
			t.Errorf("%s %s on %s[%d] = %v (error %v), want %v", c.Kind, c.Expr, c.Host, c.Queue, got, err, want)
		}
	}
}

func evaluate(kind, src string, a Attributes) (any, error) {
	if kind == "rank" {
		r, err := CompileRank(src)
		if err != nil {
			return nil, err
		}
		return r.Value(a), nil
	}
	r, err := CompileRequirements(src)
	if err != nil {
		return nil, err
	}
	return r.Match(a), nil
}
