package jt

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
)

// unquote removes the quotes from a value that is one "..." with no quote
// inside, as GridWay does.
func unquote(value string) string {
	if strings.Count(value, `"`) == 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

func text(value string) (string, error) { return value, nil }

func arguments(value string) (string, error) { return value, words.Check(value) }

func count(value string) (int, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.60s is more than the limit of %d", value, math.MaxInt32)
	}
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a whole number of 0 or more; write digits only", value)
	}
	return int(n), nil
}

func yesOrNo(value string) (bool, error) {
	yes := strings.EqualFold(value, "yes")
	if !yes && !strings.EqualFold(value, "no") {
		return false, fmt.Errorf("%.60q is not yes or no", value)
	}
	return yes, nil
}

func jobType(value string) (job.Type, error) {
	t := job.Type(strings.ToLower(value))
	if t != job.Single && t != job.Multiple && t != job.MPI {
		return "", fmt.Errorf("%.60q is not single, multiple or mpi", value)
	}
	return t, nil
}

// deadline reads [[days:]hours:]minutes.
func deadline(value string) (job.Seconds, error) {
	units := []job.Seconds{60, 3600, 24 * 3600}
	parts := strings.Split(value, ":")
	slices.Reverse(parts)
	var total job.Seconds
	for i, part := range parts {
		n, err := count(part)
		if err != nil || i >= len(units) {
			return 0, fmt.Errorf("%.60q is not [[days:]hours:]minutes; write it like 90 or 1:30", value)
		}
		total += job.Seconds(n) * units[i]
	}
	return total, nil
}

func jobIDs(value string) ([]job.ID, error) {
	var ids []job.ID
	for field := range strings.FieldsSeq(strings.ReplaceAll(value, ",", " ")) {
		id, err := strconv.ParseUint(field, 10, 63)
		if err != nil {
			return nil, fmt.Errorf("%.60q is not a job's ID; write numbers with blanks between them", field)
		}
		ids = append(ids, job.ID(id))
	}
	return ids, nil
}
