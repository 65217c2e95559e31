package gwd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a caller's zone may be one that this machine has no file for

	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
)

// body decodes a request's body. An unknown field is refused: ignoring it would
// run a job other than the one asked for.
func body[T any](r *http.Request) (v T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&v)
	if past, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return v, tooLarge(past.Limit)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		err = fmt.Errorf("%s cannot be this %s", wrong.Field, wrong.Value)
	} else if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		err = fmt.Errorf("%q is not a time such as 2030-01-31T18:00:00Z", wrong.Value)
	}
	if err != nil {
		return v, invalid(fmt.Errorf("read the request: %w", err))
	}
	// Only at the body's end does the server start to watch for the client's leaving.
	if decoder.More() {
		return v, invalid(errors.New("read the request: it holds more than one value"))
	}
	return v, nil
}

func parseNumber[N ~int | ~int64](what, text string) (N, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, invalid(fmt.Errorf("%s %q is not a whole number from 0 up", what, text))
	}
	return N(n), nil
}

func parseNumbers[N ~int64](what string, texts []string) (numbers []N, err error) {
	numbers = make([]N, len(texts))
	for i, text := range texts {
		if numbers[i], err = parseNumber[N](what, text); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func parseBound(q url.Values, name string) (time.Time, error) {
	if !q.Has(name) {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, q.Get(name))
	if err != nil {
		return t, fmt.Errorf("%s %.100q is not a time such as 2030-01-31T18:00:00Z", name, q.Get(name))
	}
	return t, nil
}

// query returns a request's query, and the jobs and arrays that it names.
func query(r *http.Request) (q url.Values, s job.Selection, err error) {
	// url.ParseQuery stops at ten thousand values, and a list of jobs may be longer.
	q = url.Values{}
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		one, err := url.ParseQuery(pair)
		if err != nil {
			return nil, s, invalid(err)
		}
		for name, values := range one {
			q[name] = append(q[name], values...)
		}
	}
	if s.Jobs, err = parseNumbers[job.ID]("job", q["job"]); err == nil {
		s.Arrays, err = parseNumbers[job.ArrayID]("array", q["array"])
	}
	return q, distinct(s), err
}

// takeQuery moves a query that came as the body to its place.
func takeQuery(w *response, r *http.Request) error {
	if r.Method != http.MethodGet || r.ContentLength == 0 || r.Header.Get("Content-Type") != home.QueryType {
		return nil
	}
	query, err := io.ReadAll(http.MaxBytesReader(w.ResponseWriter, r.Body, maxHeader))
	if err != nil {
		return invalid(fmt.Errorf("read the query, which may have %d MiB: %w", maxHeader>>20, err))
	}
	whole := *r.URL
	whole.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+string(query), "&")
	r.URL = &whole
	return nil
}

// hostOf returns the site that a query names. Routes differ in their word for it, and one that
// passed over the other word would answer for all sites.
func hostOf(q url.Values) string { return cmp.Or(q.Get("host"), q.Get("site")) }
