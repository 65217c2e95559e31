package job

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"200", "1.5 GiB", "1024T", "1h 30min", "1-12:00:00", "3650d", "0.001s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkAmount(t, ParseMemory, text, MaxMemory)
		checkAmount(t, ParseDuration, text, MaxDuration)
	})
}

// checkAmount checks that whatever parse takes is in range, and reads back from
// the way that it is shown.
func checkAmount[T interface {
	~int64
	fmt.Stringer
}](t *testing.T, parse func(string) (T, error), text string, most T) {
	t.Helper()
	amount, err := parse(text)
	if err != nil {
		return
	}
	if amount < 0 || amount > most {
		t.Errorf("%v is out of range", amount)
	}
	if again, err := parse(amount.String()); err != nil || again != amount {
		t.Errorf("%v reads back as %v, %v", amount, again, err)
	}
}

func FuzzSubstitute(f *testing.F) {
	f.Add("a${v}b ${w} ${${v}} $v ${v", "${v}")
	f.Add("}${}${v}${v}", "}")
	f.Fuzz(func(t *testing.T, text, value string) {
		got := Substitute(text, func(name string) (string, bool) { return value, name == "v" })
		if want := strings.ReplaceAll(text, "${v}", value); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
