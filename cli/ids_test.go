package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/client"
)

func TestParseIDs(t *testing.T) {
	for _, tc := range []struct{ text, want, mistake string }{
		{text: "7", want: "7"},
		{text: "010", want: "10"},
		{text: "5, 3-4\r\n9\tA2,a0,a2 4", want: "3-5 9 a0 a2"},
		{text: "0-49999", want: "0-49999"},
		{text: "9223372036854775807", want: "9223372036854775807"},
		{text: "0-50000", mistake: "more than 50000"},
		{text: "0-9223372036854775807", mistake: "more than 50000"},
		{text: "9-3", mistake: "backwards"},
		{text: "9223372036854775808", mistake: "is not a job"},
		{text: "-1", mistake: "is not a job"},
		{text: "+1", mistake: "is not a job"},
		{text: "3-", mistake: "is not a job"},
		{text: "a", mistake: "is not a job"},
		{text: "a1-2", mistake: "is not a job"},
	} {
		sel, err := parseIDs([]string{tc.text})
		switch {
		case tc.mistake != "" && (!isUsage(err) || !strings.Contains(err.Error(), tc.mistake)):
			t.Errorf("parseIDs(%q): error %v, want a usage error with %q", tc.text, err, tc.mistake)
		case tc.mistake == "" && (err != nil || formatIDs(sel) != tc.want):
			t.Errorf("parseIDs(%q) = %q, %v; want %q", tc.text, formatIDs(sel), err, tc.want)
		}
	}
}

// Messages tell the user to type what formatIDs gives.
func TestFormattedIDsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want client.Selection
		for i := range 30 {
			if rapid.Bool().Draw(t, "job") {
				want.Jobs = append(want.Jobs, client.JobID(i))
			}
			if rapid.Bool().Draw(t, "array") {
				want.Arrays = append(want.Arrays, client.ArrayID(i))
			}
		}
		got, err := parseIDs([]string{formatIDs(want)})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%q reads back differently: %v\n%s", formatIDs(want), err, diff)
		}
	})
}
