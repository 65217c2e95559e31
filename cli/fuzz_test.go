package cli

import (
	"slices"
	"testing"

	"github.com/gridwright/gridwright/internal/submit"
)

func FuzzIDs(f *testing.F) {
	f.Add("5, 3-4\r\n9\tA2,a0", "1,2")
	f.Add("9223372036854775806-9223372036854775807", "a3")
	f.Add(" 007 ", "")
	f.Fuzz(func(t *testing.T, argument, arrays string) {
		s := selector{arrays: []string{arrays}}
		got, err := s.required([]string{argument})
		if err != nil {
			if !isUsage(err) {
				t.Fatalf("%v is not a usage error", err)
			}
			return
		}
		if got.Empty() || len(got.Jobs) > submit.MaxNamedJobs || !slices.IsSorted(got.Jobs) {
			t.Errorf("%s is empty, too long or out of order", formatIDs(got))
		}
		if id, err := parseJob(argument); err == nil && !slices.Contains(got.Jobs, id) {
			t.Errorf("%s lacks job %d", formatIDs(got), id)
		}
		again, err := parseIDs([]string{formatIDs(got)})
		if err != nil || !slices.Equal(again.Jobs, got.Jobs) || !slices.Equal(again.Arrays, got.Arrays) {
			t.Errorf("%s reads back as %s, %v", formatIDs(got), formatIDs(again), err)
		}
	})
}
