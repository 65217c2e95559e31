package web

import (
	"math"
	"slices"
	"testing"

	"github.com/gridwright/gridwright/client"
)

func TestOneFailureInAMillionShows(t *testing.T) {
	stripes := bar(client.Tally{Total: 1_000_000, Succeeded: 500_000, Failed: 1, Pending: 499_999})
	last := stripes[len(stripes)-1]
	if len(stripes) != 3 || stripes[1].Word != "failed" || stripes[1].Width < thinnest || math.Abs(last.X+last.Width-100) > 1e-9 {
		t.Errorf("the bar is %+v", stripes)
	}
}

func TestSampleSpansSubmissions(t *testing.T) {
	of := func(first client.JobID, count int) client.Submission {
		return client.Submission{FirstID: first, Tally: client.Tally{Total: count}}
	}
	for name, c := range map[string]struct {
		submissions []client.Submission
		want        []client.JobID
		every       int
	}{
		"none":                     {nil, nil, 1},
		"all fit":                  {[]client.Submission{of(9, 1), of(2, 3)}, []client.JobID{2, 3, 4, 9}, 1},
		"over gaps":                {[]client.Submission{of(50, 6), of(20, 1), of(0, 4)}, []client.JobID{0, 3, 51, 54}, 3},
		"of which 16 have started": {[]client.Submission{{Tally: client.Tally{Total: 1_000_000, Pending: 999_984}}}, []client.JobID{0, 5, 10, 15}, 5},
		"a million":                {[]client.Submission{of(1, 1_000_000)}, []client.JobID{1, 250_001, 500_001, 750_001}, 250_000},
	} {
		if got := sampleOf(c.submissions, 4); !slices.Equal(got.ids, c.want) || got.Every != c.every {
			t.Errorf("%s: got %+v; want %v, one in %d", name, got, c.want, c.every)
		}
	}
}

func TestOutputLooksAsInATerminal(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\n":      "red\n",
		"10%\r20%\r\x1b[K30%\r\ndone": "30%\ndone",
		"a\r\nb\r":                    "a\nb",
	} {
		if got := asSeen(output); got != want {
			t.Errorf("%q is shown as %q, want %q", output, got, want)
		}
	}
}

func TestMishapsLeaveOutNoJob(t *testing.T) {
	s := client.Submission{Tally: client.Tally{Failed: 5, Killed: 999_000}, Failures: []client.Failure{{Cause: "exit code 3", Count: 4}}}
	if got, want := mishaps(s), "4 failed: exit code 3; 1 failed otherwise; 999,000 killed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
