package words

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gridwright/gridwright/internal/job"
)

// marker stands in for a job's variable while the text is parsed, on both sides
// of its number. Unicode sets this code point aside for a program's own use.
const marker = "\uFDD0"

// data keeps the values of a job's variables out of the text that is parsed.
// They come back as quoted shell variables, which no shell reads as code.
type data struct {
	uses []use
	env  []string // the shell variables that bind has made
	err  error    // the first value that bind could not place
}

// A use is one ${name} in the text.
type use struct{ name, value string }

// mark replaces each ${name} that lookup knows by a marker.
func mark(text string, lookup func(string) (string, bool)) (string, *data, error) {
	if strings.Contains(text, marker) {
		return "", nil, errors.New("the text holds U+FDD0, which is not a character; remove it")
	}
	d := &data{}
	if lookup == nil {
		return text, d, nil
	}
	return job.Substitute(text, func(name string) (string, bool) {
		value, ok := lookup(name)
		if !ok {
			return "", false
		}
		d.uses = append(d.uses, use{name, value})
		return marker + strconv.Itoa(len(d.uses)-1) + marker, true
	}), d, nil
}

// cut slices text around its first marker.
func (d *data) cut(text string) (before string, u use, after string, found bool) {
	before, rest, _ := strings.Cut(text, marker)
	number, after, found := strings.Cut(rest, marker)
	i, err := strconv.Atoi(number)
	if !found || err != nil {
		return text, use{}, "", false
	}
	return before, d.uses[i], after, true
}

// fill puts the values into text that needs no other expansion.
func (d *data) fill(text string) string {
	if !strings.Contains(text, marker) {
		return text
	}
	var out strings.Builder
	for text != "" {
		before, u, after, _ := d.cut(text)
		out.WriteString(before)
		out.WriteString(u.value)
		text = after
	}
	return out.String()
}

// A place says what surrounds a marker.
type place struct {
	quoted     bool // double quotes
	arithmetic bool // $((...))
	command    bool // $(...), which /bin/sh expands
	pattern    bool // the pattern of ${VAR%...} and its kin, outside any command
}

// bind replaces the markers below root.
func (d *data) bind(root syntax.Node, at place) {
	syntax.Walk(root, func(node syntax.Node) bool {
		word, ok := node.(*syntax.Word)
		if ok {
			word.Parts = d.bindParts(word.Parts, at)
		}
		return !ok
	})
}

func (d *data) bindParts(parts []syntax.WordPart, at place) []syntax.WordPart {
	var bound []syntax.WordPart
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			bound = append(bound, d.bindLiteral(p.Value, at)...)
			continue
		case *syntax.SglQuoted:
			bound = append(bound, d.bindSingleQuoted(p.Value, at)...)
			continue
		case *syntax.DblQuoted:
			if len(p.Parts) == 0 && !at.quoted && !at.arithmetic { // package expand would lose the word of "" before a blank
				part = &syntax.SglQuoted{Left: p.Left, Right: p.Right}
			}
			inside := at
			inside.quoted = true
			p.Parts = d.bindParts(p.Parts, inside)
		case *syntax.ArithmExp:
			d.bind(p, place{arithmetic: true, command: at.command})
		case *syntax.CmdSubst:
			d.bind(p, place{command: true})
		case *syntax.ParamExp:
			part = d.bindOperand(p, at)
		}
		bound = append(bound, part)
	}
	return bound
}

func (d *data) bindLiteral(text string, at place) (parts []syntax.WordPart) {
	for {
		before, u, after, found := d.cut(text)
		if !found {
			return append(parts, &syntax.Lit{Value: text})
		}
		if backslashes := len(before) - len(strings.TrimRight(before, `\`)); backslashes%2 == 1 {
			before, u.value = before[:len(before)-1], "${"+u.name+"}"
		}
		parts = append(parts, &syntax.Lit{Value: before}, d.reference(u, at))
		text = after
	}
}

func (d *data) bindSingleQuoted(text string, at place) (parts []syntax.WordPart) {
	for {
		before, u, after, found := d.cut(text)
		parts = append(parts, &syntax.SglQuoted{Value: before})
		if !found {
			return parts
		}
		parts = append(parts, d.reference(u, at))
		text = after
	}
}

// bindOperand binds the word in ${VAR:-word} and its kin. Package expand
// forgets which parts of that word were quoted, so this makes up for it.
func (d *data) bindOperand(p *syntax.ParamExp, at place) syntax.WordPart {
	if p.Exp == nil || p.Exp.Word == nil {
		return p
	}
	inside := at
	inside.quoted = false
	inside.pattern = at.pattern || (!at.command && takesPattern(p.Exp.Op))
	d.bind(p.Exp.Word, inside)
	if at.command || at.quoted || !holdsQuotes(p.Exp.Word) {
		return p
	}
	return &syntax.DblQuoted{Parts: []syntax.WordPart{p}}
}

func takesPattern(op syntax.ParExpOperator) bool {
	return op == syntax.RemSmallPrefix || op == syntax.RemLargePrefix ||
		op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix
}

func holdsQuotes(word *syntax.Word) bool {
	for _, part := range word.Parts {
		switch part.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			return true
		}
	}
	return false
}

// reference returns syntax that expands to exactly u's value.
func (d *data) reference(u use, at place) syntax.WordPart {
	if at.arithmetic {
		// A shell would evaluate other text, and read 010 as octal.
		n, err := strconv.ParseInt(strings.TrimSpace(u.value), 10, 64)
		if err != nil {
			d.err = cmp.Or(d.err, fmt.Errorf("${%s} is %.60q, but arithmetic needs a whole number", u.name, u.value))
		}
		return &syntax.Lit{Value: strconv.FormatInt(n, 10)}
	}
	if at.pattern {
		u.value = pattern.QuoteMeta(u.value, 0)
	}
	name := "GW_DATA_" + strconv.Itoa(len(d.env))
	d.env = append(d.env, name+"="+u.value)
	variable := &syntax.ParamExp{Param: &syntax.Lit{Value: name}}
	if at.quoted {
		return variable
	}
	return &syntax.DblQuoted{Parts: []syntax.WordPart{variable}}
}
