// Package coproc owns the hosting of a MAD: a program that speaks one of GridWay's line
// protocols on its standard input and output. It starts the program, pairs replies with
// requests, and starts it again when it has died or hung. What the operations mean is
// for its callers to know.
package coproc

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// None is a field with no value.
const None = "-"

// maxLine bounds a line in either direction. GridWay's own limit is 64 KiB.
const maxLine = 1 << 20

// A Protocol is the shape of one kind of MAD's lines.
type Protocol struct {
	// fields is how many follow a request's operation. A reply repeats the first ids.
	fields, ids int
	// init is the first field of INIT.
	init string
	// forks is set if the MAD's children may be users' jobs, which are to outlive it.
	forks bool
}

// MaxJobs is above every job's ID. A MAD sizes its tables by it, and reads at most five
// digits.
const MaxJobs = 10000

// The protocols.
var (
	Information = Protocol{fields: 3, ids: 1, init: None}
	Execution   = Protocol{fields: 3, ids: 1, init: fmt.Sprint(MaxJobs), forks: true}
	Transfer    = Protocol{fields: 5, ids: 2, init: fmt.Sprint(MaxJobs)}
)

// The words that all protocols share.
const (
	opInit     = "INIT"
	opFinalize = "FINALIZE"
	opCallback = "CALLBACK"
	success    = "SUCCESS"
	failure    = "FAILURE"
)

// A Request is one line to a MAD.
type Request struct {
	Op string
	// Fields that are left out at the end are sent as [None].
	Fields []string
	// Limit is how long the answer may take. It counts from when all earlier requests
	// have theirs, as a MAD may do one thing at a time.
	Limit time.Duration
	// Progress, if set, measures the work. The limit starts anew if that has changed.
	Progress func() int64
}

// A Refusal is a MAD's answer FAILURE. After any other error, nobody knows how much of
// the request was carried out.
type Refusal struct{ Op, Message string }

func (r *Refusal) Error() string { return r.Op + " failed: " + r.Message }

// CheckField returns an error if text cannot be one field. The protocols have no quoting.
func CheckField(text string) error {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return fmt.Errorf("%q cannot be sent to a MAD, which takes no empty text, blanks or control characters", text)
	}
	return nil
}

// A key is what a reply has in common with its request.
type key string

func keyOf(op string, ids []string) key {
	if op == opInit { // its field is no ID
		return opInit
	}
	return key(op + " " + strings.Join(ids, " "))
}

func (p Protocol) encode(r Request) (text string, k key, err error) {
	fields := slices.Concat(r.Fields, slices.Repeat([]string{None}, p.fields-len(r.Fields)))
	for _, field := range fields {
		if err := CheckField(field); err != nil {
			return "", "", err
		}
	}
	if text = r.Op + " " + strings.Join(fields, " ") + "\n"; len(text) > maxLine {
		return "", "", fmt.Errorf("%s is longer than the limit of 1 MiB", r.Op)
	}
	return text, keyOf(r.Op, fields[:p.ids]), nil
}

// A reply is a line from a MAD. Fields that it lacks are empty.
type reply struct {
	op           string
	ids          []string
	result, info string
}

func (p Protocol) decode(text string) reply {
	next := func() (field string) {
		text = strings.TrimLeft(text, " \t")
		if end := strings.IndexAny(text, " \t"); end >= 0 {
			field, text = text[:end], text[end:]
			return field
		}
		field, text = text, ""
		return field
	}
	r := reply{op: next()}
	for range p.ids {
		r.ids = append(r.ids, next())
	}
	r.result = next()
	if r.info = strings.TrimSpace(text); r.info == None {
		r.info = ""
	}
	return r
}

func (r reply) wellFormed() bool { return r.result == success || r.result == failure }
