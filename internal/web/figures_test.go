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
		"none":      {nil, nil, 1},
		"all fit":   {[]client.Submission{of(9, 1), of(2, 3)}, []client.JobID{2, 3, 4, 9}, 1},
		"over gaps": {[]client.Submission{of(50, 6), of(20, 1), of(0, 4)}, []client.JobID{0, 3, 51, 54}, 3},
		"a million": {[]client.Submission{of(1, 1_000_000)}, []client.JobID{1, 250_001, 500_001, 750_001}, 250_000},
	} {
		if got, every := sample(c.submissions, 4); !slices.Equal(got, c.want) || every != c.every {
			t.Errorf("%s: got %v, one in %d; want %v, one in %d", name, got, every, c.want, c.every)
		}
	}
}
