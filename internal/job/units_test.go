package job

import (
	"fmt"
	"strings"
	"testing"
)

// testUnit checks that each text is read as its amount, that each amount reads
// back from its own text, and that each of refused gives an error with those words.
func testUnit[T interface {
	comparable
	fmt.Stringer
}](t *testing.T, parse func(string) (T, error), read map[string]T, refused map[string]string) {
	t.Helper()
	for text, want := range read {
		for _, text := range []string{text, want.String()} {
			if got, err := parse(text); err != nil || got != want {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
	for text, want := range refused {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestParseMemory(t *testing.T) {
	const malformed = "write it like 200M"
	testUnit(t, ParseMemory,
		map[string]Megabytes{"0": 0, "200": 200, "200M": 200, "4 gb": 4096, "1.5GiB": 1536, "1k": 1, "1025K": 2, "1024T": MaxMemory},
		map[string]string{"": malformed, "-1G": malformed, "1,5G": malformed, "4B": malformed, "1e3": malformed, "1025T": "limit of 1024T"})
}

func TestParseDuration(t *testing.T) {
	const malformed = "write it like 90s"
	testUnit(t, ParseDuration,
		map[string]Seconds{
			"0": 0, "90": 90, "0.001s": 1, "50m": 3000, "10 min": 600, "1H 30M": 5400, "1.1h": 3960, "2d": 172800,
			"2:00:00": 7200, "48:0:5": 172805, "1-12:00:00": 129600, "3650d": MaxDuration,
		},
		map[string]string{
			"": malformed, "-5s": malformed, "1.2.3s": malformed, "30m1h": malformed, "1:60:00": malformed, "1 30m": malformed,
			"1 12:00:00": malformed, "1:30": "may mean hours or minutes", "3651d": "ten years",
		})
}

func TestUnitsAreShownShort(t *testing.T) {
	for want, amount := range map[string]fmt.Stringer{
		"1536M": Megabytes(1536), "4G": Megabytes(4096), "2T": Megabytes(2 << 20),
		"0s": Seconds(0), "1m30s": Seconds(90), "10m": Seconds(600), "1h10m": Seconds(4200), "10h": Seconds(36000),
	} {
		if got := amount.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
