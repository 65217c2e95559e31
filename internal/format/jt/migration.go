package jt

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// The parsers here also read the flags that stand for their keys.

const maxExitCode = 255

var (
	rangeDash = regexp.MustCompile(`\s*-\s*`)
	decimal   = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// ParseExitCodes reads RETRY_ON_EXIT: codes and ranges such as "1, 75-78", yes or
// any for all but 0, or no. The result is sorted, and has each code once.
func ParseExitCodes(value string) ([]int, error) {
	list := value
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "no":
		return nil, nil
	case "yes", "any":
		list = fmt.Sprintf("1-%d", maxExitCode)
	}
	var codes []int
	for item := range strings.FieldsSeq(strings.ReplaceAll(rangeDash.ReplaceAllString(list, "-"), ",", " ")) {
		first, last, err := exitRange(item)
		if err != nil {
			return nil, err
		}
		for code := first; code <= last; code++ {
			if i, found := slices.BinarySearch(codes, code); !found {
				codes = slices.Insert(codes, i, code)
			}
		}
	}
	if codes == nil {
		return nil, fmt.Errorf("%.60q names no exit code; write a list like 1, 75-78, or any, or no", value)
	}
	return codes, nil
}

func exitRange(item string) (first, last int, err error) {
	from, to, isRange := strings.Cut(item, "-")
	if !isRange {
		to = from
	}
	if first, err = count(from); err == nil {
		last, err = count(to)
	}
	switch {
	case err != nil:
		return 0, 0, fmt.Errorf("%.60q is not an exit code or a range; write a list like 1, 75-78, or only any or no", item)
	case last < first:
		return 0, 0, fmt.Errorf("the range %.60s runs backwards; put the lower code first", item)
	case first < 1 || last > maxExitCode:
		return 0, 0, fmt.Errorf("%.60s is not within 1-%d, the exit codes of a failure", item, maxExitCode)
	}
	return first, last, nil
}

// ParseFactor reads RETRY_GROWTH: a decimal number above 1.
func ParseFactor(value string) (float64, error) {
	digits := strings.TrimSpace(value)
	factor, err := strconv.ParseFloat(digits, 64)
	if err != nil || !decimal.MatchString(digits) || factor <= 1 {
		return 0, fmt.Errorf("%.60q is not a factor above 1; write it like 2 or 1.5, with a decimal point", value)
	}
	return factor, nil
}

// portableSignals holds those of [job.CheckpointSignals] whose numbers POSIX fixes.
var portableSignals = map[int]string{1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 14: "SIGALRM", 15: "SIGTERM"}

// ParseSignal reads CHECKPOINT_SIGNAL, such as usr1, SIGUSR1 or 15, and returns one
// of [job.CheckpointSignals].
func ParseSignal(value string) (string, error) {
	name := "SIG" + strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(value)), "SIG")
	number, notNumber := count(value)
	switch {
	case slices.Contains(job.CheckpointSignals, name):
		return name, nil
	case portableSignals[number] != "":
		return portableSignals[number], nil
	case number == 9, name == "SIGKILL", name == "SIGSTOP":
		return "", fmt.Errorf("a program cannot catch signal %.60s, and so could save nothing; name another, such as USR1", value)
	case notNumber == nil:
		return "", fmt.Errorf("signal numbers differ between systems, so only 1, 2, 3, 14 and 15 are taken, not %d; write its name, such as USR1", number)
	}
	return "", fmt.Errorf("%.60q is not one of %s", value, strings.Join(job.CheckpointSignals, ", "))
}
