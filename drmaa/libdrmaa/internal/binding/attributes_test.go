package binding

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/drmaa"
)

var (
	east = time.FixedZone("", 3600)
	now  = time.Date(2097, time.January, 31, 12, 0, 0, 5e8, east)
)

func TestEveryAttributeReachesItsField(t *testing.T) {
	given := map[string][]string{
		"drmaa_remote_command": {" run "}, "drmaa_wd": {"wd"}, "drmaa_job_name": {"name"}, "drmaa_job_category": {"big"},
		"drmaa_native_specification": {"--gpus 1"}, "drmaa_input_path": {":i"}, "drmaa_output_path": {":o"}, "drmaa_error_path": {":e"},
		"drmaa_js_state": {"drmaa_hold"}, "drmaa_join_files": {" Y\r\n"}, "drmaa_block_email": {"1"}, "drmaa_transfer_files": {"ei"},
		"drmaa_start_time": {"13:00"}, "drmaa_deadline_time": {"14:00"},
		"drmaa_wct_hlimit": {"1:90:05"}, "drmaa_wct_slimit": {"2:30"}, "drmaa_duration_hlimit": {" 090 "}, "drmaa_duration_slimit": {"4"},
		"drmaa_v_argv": {"", "a b"}, "drmaa_v_email": {"me"}, "drmaa_v_env": {"A= 1", "B="},
		"REQUIREMENTS": {"X > 1;"}, "RANK": {"X;"}, "TYPE": {"MPI"}, "NP": {"4"}, "PRIORITY": {"20"},
		"NUMBER_OF_RETRIES": {"0"}, "RESCHEDULE_ON_FAILURE": {"no"},
		"INPUT_FILES": {"a b", "'c d'"}, "OUTPUT_FILES": {"e", ""}, "RESTART_FILES": {"f"},
	}
	jt := &template{values: map[string][]string{}}
	for name := range attributes {
		if given[name] == nil {
			t.Errorf("%s is not tested", name)
		}
		check(t, jt.set(name, given[name]))
	}
	got, err := jt.job(now)
	check(t, err)
	want := drmaa.JobTemplate{
		RemoteCommand: " run ", WorkingDirectory: "wd", JobName: "name", JobCategory: "big",
		NativeSpecification: "--gpus 1", InputPath: ":i", OutputPath: ":o", ErrorPath: ":e",
		Hold: true, JoinFiles: true, BlockEmail: true, TransferFiles: drmaa.Streams{Input: true, Error: true},
		StartTime: now.Truncate(time.Hour).Add(time.Hour), DeadlineTime: now.Truncate(time.Hour).Add(2 * time.Hour),
		HardWallclockTimeLimit: 150*time.Minute + 5*time.Second, SoftWallclockTimeLimit: 150 * time.Second,
		HardRunDurationLimit: 90 * time.Second, SoftRunDurationLimit: 4 * time.Second,
		Args: []string{"", "a b"}, Email: []string{"me"}, Env: []string{"A= 1", "B="},
		Requirements: "X > 1;", Rank: "X;", Type: client.MPI, NP: 4, Priority: 20,
		NumberOfRetries: new(0), RescheduleOnFailure: new(false),
		InputFiles:  []client.Transfer{{Source: "a", Target: "b"}, {Source: "c d"}},
		OutputFiles: []client.Transfer{{Source: "e"}}, RestartFiles: []string{"f"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMistakesInAttributes(t *testing.T) {
	const format, value = drmaa.ErrInvalidAttributeFormat, drmaa.ErrInvalidAttributeValue
	for _, c := range []struct {
		name, given string
		code        drmaa.Code
		says        string
	}{
		{"drmaa_job_name", "\xff", value, "UTF-8"},
		{"drmaa_js_state", "hold", value, "drmaa_active, drmaa_hold"},
		{"drmaa_transfer_files", "ixo", value, "letters"},
		{"drmaa_v_env", "=1", format, "NAME=value"},
		{"drmaa_start_time", "2030-01-01 10:00", format, "hh:mm"},
		{"drmaa_start_time", "10:60", value, "time of day"},
		{"drmaa_start_time", "10:00 +25:00", value, "offset"},
		{"drmaa_start_time", "02/30 10:00", value, "date"},
		{"drmaa_start_time", "13/01 10:00", value, "date"},
		{"drmaa_start_time", "00 10:00", value, "date"},
		{"drmaa_start_time", "2100/02/29 10:00", value, "date"},
		{"drmaa_deadline_time", "90", format, "GridWay"},
		{"drmaa_deadline_time", "48:00", value, "GridWay"},
		{"drmaa_wct_hlimit", "", format, "Python"},
		{"drmaa_wct_hlimit", "-1", format, "[[h:]m:]s"},
		{"drmaa_wct_hlimit", "1:2:3:4", format, "[[h:]m:]s"},
		{"drmaa_wct_hlimit", strings.Repeat("9", 400), value, "ten years"},
		{"NP", "two", format, "number"},
		{"NP", "0", value, "between 1"},
		{"PRIORITY", strings.Repeat("9", 30), value, "between 0 and 20"},
		{"RANK", "1 +", format, "expression"},
		{"INPUT_FILES", "a b c", format, "quote"},
	} {
		err := new(template).set(c.name, []string{c.given})
		if !errors.Is(err, c.code) || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%s = %.20q: got %v, want %v with %q", c.name, c.given, err, c.code, c.says)
		}
	}
}

func TestPartialTimestamps(t *testing.T) {
	for given, want := range map[string]string{
		"12:00":                      "2097-01-31T12:00:00+01:00",
		"11:59:59":                   "2097-02-01T11:59:59+01:00",
		"23:59:60":                   "2097-02-01T00:00:00+01:00",
		"11:30 +00:00":               "2097-01-31T11:30:00Z",
		"0:45+13:30":                 "2097-02-01T00:45:00+13:30",
		"31 13:00":                   "2097-01-31T13:00:00+01:00",
		"31 11:00":                   "2097-03-31T11:00:00+01:00",
		"01/30 13:00":                "2098-01-30T13:00:00+01:00",
		"02/29 00:00":                "2104-02-29T00:00:00+01:00",
		"98/1/2 03:04":               "2098-01-02T03:04:00+01:00",
		"02/01/02 03:04":             "2102-01-02T03:04:00+01:00",
		"2002/09/03 16:47:27 -07:00": "2002-09-03T16:47:27-07:00",
	} {
		if at, err := parseTimestamp(given); err != nil || at.next(now).Format(time.RFC3339) != want {
			t.Errorf("%q is %v, %v; want %s", given, at.next(now), err, want)
		}
	}
}
