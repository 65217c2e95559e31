package cli

import (
	"bufio"
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/client"
)

func TestStretches(t *testing.T) {
	santiago, err := time.LoadLocation("America/Santiago")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"2024":                        "2024-01-01T00:00-03 2025-01-01T00:00-03",
		"2024-02":                     "2024-02-01T00:00-03 2024-03-01T00:00-03",
		" 2024-6-30 ":                 "2024-06-30T00:00-04 2024-07-01T00:00-04",
		"2024-09-08":                  "2024-09-08T01:00-03 2024-09-09T00:00-03", // it had no midnight
		"2024-09-07":                  "2024-09-07T00:00-04 2024-09-08T01:00-03",
		"2024-06-30  18:05":           "2024-06-30T18:05-04 2024-06-30T18:05-04",
		"2024-06-30t18:05:00z":        "2024-06-30T14:05-04 2024-06-30T14:05-04",
		"2024-06-30T18:05:00.5+02:00": "2024-06-30T12:05-04 2024-06-30T12:05-04",
		"":                            "",
		"2023-02-29":                  "",
		"01/02/2024":                  "",
		"24":                          "",
		"18:00":                       "",
	} {
		const layout = "2006-01-02T15:04-07"
		got := ""
		if s, err := parseStretch(text, santiago); err == nil {
			got = s.start.In(santiago).Format(layout) + " " + s.end.In(santiago).Format(layout)
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestDaysHaveNames(t *testing.T) {
	now := time.Date(2024, 3, 1, 0, 30, 0, 0, time.FixedZone("east", 14*3600))
	for text, want := range map[string]string{"Today": "2024-03-01", "yesterday": "2024-02-29", "2030": "2030"} {
		if got := dated(text, now); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestMonthsAreThoseOfTheCalendar(t *testing.T) {
	for _, tc := range []struct {
		from   string
		months int
		want   string
	}{
		{"2024-03-15", 1, "2024-02-15"},
		{"2024-03-31", 1, "2024-02-29"},
		{"2024-05-31", 1, "2024-04-30"},
		{"2024-01-31", 2, "2023-11-30"},
		{"2024-02-29", 12, "2023-02-28"},
	} {
		from, _ := time.Parse(time.DateOnly, tc.from)
		if got := monthsBefore(from, tc.months).Format(time.DateOnly); got != tc.want {
			t.Errorf("%d months before %s is %s, want %s", tc.months, tc.from, got, tc.want)
		}
	}
}

func TestZoneNames(t *testing.T) {
	dir := t.TempDir()
	file, link, copied := filepath.Join(dir, "zoneinfo/Asia/Kathmandu"), filepath.Join(dir, "link"), filepath.Join(dir, "copy")
	for _, err := range []error{os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600), os.WriteFile(copied, nil, 0o600), os.Symlink(file, link)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for local, want := range map[string]string{"Europe/Madrid": "Europe/Madrid", file: "Asia/Kathmandu", link: "Asia/Kathmandu", copied: ""} {
		if got := zoneName(local); got != want {
			t.Errorf("%s is %q, want %q", local, got, want)
		}
	}
}

func TestTextInASheetStaysText(t *testing.T) {
	cells := map[string]string{
		"plain-name":        "plain-name",
		`a,"b"`:             `a,"b"`,
		"=HYPERLINK(\"x\")": "'=HYPERLINK(\"x\")",
		"+1":                "'+1",
		"-1+1":              "'-1+1",
		"@SUM(A1)":          "'@SUM(A1)",
		"  =1":              "'  =1",
		"\t=1":              `\t=1`,
		"a\r\n=1":           `a\r\n=1`,
		"\x1b[2J\u202e":     `\x1b[2J\u202e`,
	}
	for cell, want := range cells {
		var text strings.Builder
		s := (&app{out: bufio.NewWriter(&text)}).sheet(layout{noHeader: true})
		s.row(cell, "7")
		s.flush()
		got, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		if diff := cmp.Diff([][]string{{want, "7"}}, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", cell, err, diff)
		}
	}
}

func TestEachReasonHasOneOfGridWaysColumns(t *testing.T) {
	totals := client.Totals{Attempts: 8191, Reasons: map[string]int64{}, RunSeconds: 100 * 3600, QueueSeconds: 61.9}
	for i, reason := range accountedReasons {
		totals.Reasons[string(reason)] = 1 << i
	}
	var got []string
	for _, f := range acctFields(totals) {
		got = append(got, f.key+"="+f.value)
	}
	want := "TRANSFER=00:00:00 EXECUTION=100:00:00 SUSPENSION=00:01:01 TOTS=8191 SUCC=1 ERR=12 KILL=34 USER=64 SUSP=128 DISC=256 SELF=7168 PERF=512 S-R=16"
	if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
		t.Error(diff)
	}
}
