package binding

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/drmaa"
	"github.com/gridwright/gridwright/internal/format/jt"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// A shape says whether an attribute has one value or any number.
type shape string

const (
	scalar shape = "scalar"
	vector shape = "vector"
)

type attribute struct {
	shape shape
	// unset is what a scalar reads as until it is set.
	unset string
	read  reader
}

// A reader puts one value into a draft. Its error completes a sentence that starts
// with the value.
type reader func(d *draft, value string) *drmaa.Error

var attributes = map[string]attribute{
	"drmaa_remote_command":       {scalar, "", verbatim(func(d *draft, v string) { d.RemoteCommand = v })},
	"drmaa_wd":                   {scalar, "", verbatim(func(d *draft, v string) { d.WorkingDirectory = v })},
	"drmaa_job_name":             {scalar, "", verbatim(func(d *draft, v string) { d.JobName = v })},
	"drmaa_job_category":         {scalar, "", verbatim(func(d *draft, v string) { d.JobCategory = v })},
	"drmaa_native_specification": {scalar, "", verbatim(func(d *draft, v string) { d.NativeSpecification = v })},
	"drmaa_input_path":           {scalar, "", verbatim(func(d *draft, v string) { d.InputPath = v })},
	"drmaa_output_path":          {scalar, "", verbatim(func(d *draft, v string) { d.OutputPath = v })},
	"drmaa_error_path":           {scalar, "", verbatim(func(d *draft, v string) { d.ErrorPath = v })},

	"drmaa_js_state":       {scalar, "drmaa_active", optional(submissionStates.parse, func(d *draft, v bool) { d.Hold = v })},
	"drmaa_join_files":     {scalar, "n", optional(answers.parse, func(d *draft, v bool) { d.JoinFiles = v })},
	"drmaa_block_email":    {scalar, "0", optional(answers.parse, func(d *draft, v bool) { d.BlockEmail = v })},
	"drmaa_transfer_files": {scalar, "", optional(parseStreams, func(d *draft, v drmaa.Streams) { d.TransferFiles = v })},

	"drmaa_start_time":      {scalar, "", optional(parseTimestamp, func(d *draft, v timestamp) { d.StartTime = v.next(d.now) })},
	"drmaa_deadline_time":   {scalar, "", optional(parseDeadline, func(d *draft, v timestamp) { d.DeadlineTime = v.next(d.now) })},
	"drmaa_wct_hlimit":      {scalar, "0", parsed(parseLimit, func(d *draft, v time.Duration) { d.HardWallclockTimeLimit = v })},
	"drmaa_wct_slimit":      {scalar, "0", parsed(parseLimit, func(d *draft, v time.Duration) { d.SoftWallclockTimeLimit = v })},
	"drmaa_duration_hlimit": {scalar, "0", parsed(parseLimit, func(d *draft, v time.Duration) { d.HardRunDurationLimit = v })},
	"drmaa_duration_slimit": {scalar, "0", parsed(parseLimit, func(d *draft, v time.Duration) { d.SoftRunDurationLimit = v })},

	"drmaa_v_argv":  {vector, "", verbatim(func(d *draft, v string) { d.Args = append(d.Args, v) })},
	"drmaa_v_email": {vector, "", verbatim(func(d *draft, v string) { d.Email = append(d.Email, v) })},
	"drmaa_v_env":   {vector, "", parsed(parseVariable, func(d *draft, v string) { d.Env = append(d.Env, v) })},

	// GridWay's extensions.
	"REQUIREMENTS":          {scalar, "", optional(expression(host.CompileRequirements), func(d *draft, v string) { d.Requirements = v })},
	"RANK":                  {scalar, "", optional(expression(host.CompileRank), func(d *draft, v string) { d.Rank = v })},
	"TYPE":                  {scalar, "", optional(types.parse, func(d *draft, v client.Type) { d.Type = v })},
	"NP":                    {scalar, "", optional(between(1, job.MaxCores), func(d *draft, v int) { d.NP = v })},
	"PRIORITY":              {scalar, "", optional(between(0, job.MaxPriority), func(d *draft, v int) { d.Priority = v })},
	"NUMBER_OF_RETRIES":     {scalar, "", optional(between(0, math.MaxInt32), func(d *draft, v int) { d.NumberOfRetries = &v })},
	"RESCHEDULE_ON_FAILURE": {scalar, "", optional(answers.parse, func(d *draft, v bool) { d.RescheduleOnFailure = &v })},

	"INPUT_FILES":   {vector, "", optional(parseFiles, func(d *draft, v []client.Transfer) { d.InputFiles = append(d.InputFiles, v...) })},
	"OUTPUT_FILES":  {vector, "", optional(parseFiles, func(d *draft, v []client.Transfer) { d.OutputFiles = append(d.OutputFiles, v...) })},
	"RESTART_FILES": {vector, "", optional(asIs, func(d *draft, v string) { d.RestartFiles = append(d.RestartFiles, v) })},
}

type parser[T any] func(value string) (T, *drmaa.Error)

func parsed[T any](parse parser[T], set func(*draft, T)) reader {
	return func(d *draft, value string) *drmaa.Error {
		v, err := parse(value)
		if err == nil {
			set(d, v)
		}
		return err
	}
}

func verbatim(set func(*draft, string)) reader { return parsed(asIs, set) }

// optional ignores blanks around a value, and takes an empty one for none.
func optional[T any](parse parser[T], set func(*draft, T)) reader {
	return func(d *draft, value string) *drmaa.Error {
		if value = strings.TrimSpace(value); value == "" {
			return nil
		}
		return parsed(parse, set)(d, value)
	}
}

// badFormat is for text that does not have the form of a value, and badValue for
// text that does.
func badFormat(format string, args ...any) *drmaa.Error {
	return &drmaa.Error{Code: drmaa.ErrInvalidAttributeFormat, Err: fmt.Errorf(format, args...)}
}

func badValue(format string, args ...any) *drmaa.Error {
	return &drmaa.Error{Code: drmaa.ErrInvalidAttributeValue, Err: fmt.Errorf(format, args...)}
}

var errNotText = badValue("is not UTF-8")

func asIs(value string) (string, *drmaa.Error) { return value, nil }

// A choice is the words that an attribute takes, in any letter case.
type choice[T any] map[string]T

var (
	submissionStates = choice[bool]{"drmaa_active": false, "drmaa_hold": true}
	answers          = choice[bool]{"y": true, "yes": true, "1": true, "n": false, "no": false, "0": false}
	types            = choice[client.Type]{"single": client.Single, "multiple": client.Multiple, "mpi": client.MPI}
)

func (c choice[T]) parse(value string) (T, *drmaa.Error) {
	v, ok := c[strings.ToLower(value)]
	if !ok {
		return v, badValue("is none of %s", strings.Join(slices.Sorted(maps.Keys(c)), ", "))
	}
	return v, nil
}

func between(least, most int) parser[int] {
	return func(value string) (int, *drmaa.Error) {
		n, err := strconv.Atoi(value)
		switch {
		case errors.Is(err, strconv.ErrSyntax):
			return 0, badFormat("is not a whole number")
		case err != nil || n < least || n > most:
			return 0, badValue("is not between %d and %d", least, most)
		}
		return n, nil
	}
}

func expression[T any](compile func(string) (T, error)) parser[string] {
	return func(value string) (string, *drmaa.Error) {
		if _, err := compile(value); err != nil {
			return "", badFormat("is not an expression: %w", err)
		}
		return value, nil
	}
}

func parseStreams(value string) (drmaa.Streams, *drmaa.Error) {
	value = strings.ToLower(value)
	if strings.Trim(value, "ioe") != "" {
		return drmaa.Streams{}, badValue("has letters other than i, o and e")
	}
	return drmaa.Streams{Input: strings.Contains(value, "i"), Output: strings.Contains(value, "o"), Error: strings.Contains(value, "e")}, nil
}

func parseVariable(value string) (string, *drmaa.Error) {
	if strings.IndexByte(value, '=') < 1 {
		return "", badFormat("is not NAME=value")
	}
	return value, nil
}

func parseFiles(value string) ([]client.Transfer, *drmaa.Error) {
	files, err := jt.ParseFiles(value)
	if err != nil {
		return nil, badFormat("is not a source with an optional target: %w", err)
	}
	return files, nil
}
