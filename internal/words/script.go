package words

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gridwright/gridwright/internal/job"
)

// A Script is a workflow step's script for sh, made ready to take the values of its
// names. Each value becomes a shell variable, which no shell reads as code, and each use of
// one is quoted. So it is exactly one word wherever it stands, and ${name} even between
// single quotes. A list is a word for each value, and one text with blanks inside quotes.
//
// It is safe for concurrent use.
type Script struct {
	// text has a marker in the place of each of slots.
	text  string
	slots []slot
	// used holds the names that the text reads as variables.
	used map[string]bool
	// counts is set if it calls numberFunction.
	counts bool
}

// A slot is a use of a list, whose text depends on the number of values.
type slot struct {
	name string
	// between separates the values, and quote surrounds each.
	between, quote string
	// trim is an operator and a pattern, as %.txt, for each value.
	trim string
	// empty is the text for an empty list.
	empty string
}

// shellsOwn lists the variables that a shell sets, or acts on.
var shellsOwn = strings.Fields(`CDPATH ENV EUID GROUPS HOME IFS LINENO OLDPWD OPTARG OPTIND PATH PPID PS4 PWD RANDOM SECONDS SHELLOPTS UID`)

// CheckScript returns the first mistake that [ParseScript] would find in a script that has
// these names. It runs nothing.
func CheckScript(text string, names []string) error {
	bindings := make([]job.Binding, len(names))
	for i, name := range names {
		bindings[i].Name = name
	}
	_, err := ParseScript(text, bindings)
	return err
}

// ParseScript reads a script that has such bindings. Their values do not count.
func ParseScript(text string, bindings []job.Binding) (*Script, error) {
	if _, _, err := mark(text, nil); err != nil {
		return nil, err
	}
	if len(text) > job.MaxTextBytes {
		return nil, fmt.Errorf("more than %d KiB of text; put it in a file", job.MaxTextBytes>>10)
	}
	if depth(text) > maxScriptDepth {
		return nil, fmt.Errorf("brackets nest more than %d deep; put it in a file", maxScriptDepth)
	}
	q := quoter{Script: &Script{used: map[string]bool{}}, isList: map[string]bool{}}
	for _, b := range bindings {
		if slices.Contains(shellsOwn, b.Name) {
			return nil, fmt.Errorf("%s is one of the shell's own variables; choose another name", b.Name)
		}
		q.isList[b.Name] = b.List
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, explainScript(err)
	}
	q.walk(file)
	q.text = q.print(file)
	return q.Script, q.err
}

// The parser recurses without a bound of its own. This one leaves room for the brackets
// in quotes and comments, which need not pair.
const maxScriptDepth = 1000

func depth(text string) (deepest int) {
	open := 0
	for _, c := range []byte(text) {
		switch c {
		case '(', '{':
			open++
		case ')', '}':
			open = max(0, open-1)
		}
		deepest = max(deepest, open)
	}
	return deepest
}

func explainScript(err error) error {
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		return fmt.Errorf("line %d of the script: %s", e.Pos.Line(), strings.Replace(e.Text, "reached EOF", "the text ends", 1))
	}
	if e, ok := errors.AsType[syntax.LangError](err); ok {
		return fmt.Errorf("line %d of the script: %s: not part of POSIX sh; put it in a file that starts with #!/bin/bash", e.Pos.Line(), e.Feature)
	}
	return err
}

// numberFunction prints a whole number without the zeros that would make it octal. For any
// other text, which a shell would evaluate, it prints what no arithmetic accepts.
const numberFunction = `gw_number() { gw_digits=${2#[-+]}; case $gw_digits in ''|*[!0-9]*) ` +
	`printf '${%s} is "%s", but arithmetic needs a whole number\n' "$1" "$2" >&2; echo '?';; ` +
	`*) gw_sign=${2%"$gw_digits"}; gw_digits=${gw_digits#"${gw_digits%%[!0]*}"}; echo "$gw_sign${gw_digits:-0}";; esac; }; `

// Linux lets a program have a quarter of the stack's limit in arguments, which is mostly
// 2 MiB, and never more than 6 MiB.
const (
	manyArguments = 1 << 20
	widenStack    = `case $(ulimit -s) in ????|1????) ulimit -S -s 24576 2>/dev/null || :;; esac; `
)

// Bind returns the text for sh to run with these values.
func (s *Script) Bind(bindings []job.Binding) (string, error) {
	b := binder{Script: s, values: map[string][]string{}, defined: map[string]bool{}}
	if s.counts {
		b.prelude.WriteString(numberFunction)
	}
	size := 0
	for _, binding := range bindings {
		b.values[binding.Name] = binding.Values
		for _, value := range binding.Values {
			if size += len(value) + 9; strings.Contains(value, "\x00") { // an argument takes a NUL and a pointer too
				return "", fmt.Errorf("${%s} holds a NUL byte, which no command can take", binding.Name)
			}
		}
		if s.used[binding.Name] {
			b.define(binding.Name, strings.Join(binding.Values, " "))
		}
	}
	if size > manyArguments {
		b.prelude.WriteString(widenStack)
	}
	var body strings.Builder
	b.fill(&body, s.text)
	// On the script's first line, so that the shell's messages count as its author does.
	return b.prelude.String() + body.String(), nil
}

// A binder writes a script for one set of values.
type binder struct {
	*Script
	values  map[string][]string
	prelude strings.Builder
	defined map[string]bool
}

func (b *binder) define(variable, value string) {
	if !b.defined[variable] {
		b.defined[variable] = true
		b.prelude.WriteString(variable + "=" + Quote(value) + "; ")
	}
}

func (b *binder) fill(out *strings.Builder, text string) {
	for i, piece := range strings.Split(text, marker) {
		if i%2 == 0 {
			out.WriteString(piece)
		} else {
			n, _ := strconv.Atoi(piece) // no marker is the user's
			b.fillSlot(out, b.slots[n])
		}
	}
}

func (b *binder) fillSlot(out *strings.Builder, s slot) {
	if len(b.values[s.name]) == 0 {
		b.fill(out, s.empty)
	}
	for i, value := range b.values[s.name] {
		if i > 0 {
			out.WriteString(s.between)
		}
		// A shell slows down with very many variables, and most names of files need none.
		if s.trim == "" && s.quote != "" && plainWord.MatchString(value) {
			out.WriteString(s.quote + value + s.quote)
			continue
		}
		variable := "gw_" + strconv.Itoa(i) + "_" + s.name
		b.define(variable, value)
		out.WriteString(s.quote + "${" + variable)
		b.fill(out, s.trim)
		out.WriteString("}" + s.quote)
	}
}
