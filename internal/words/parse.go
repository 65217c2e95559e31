package words

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser recurses without a bound of its own, so these supply one.
const (
	maxNesting   = 64
	maxCodeBytes = 32 << 10 // the text inside all substitutions together
)

// operators lists what a shell acts on and ARGUMENTS takes as text.
const operators = "<>|&;()#{}"

func parseArguments(text string) ([]*syntax.Word, error) {
	text, err := escapeOperators(text, inArguments)
	if err != nil {
		return nil, err
	}
	var words []*syntax.Word
	for word, err := range newParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, explain(err)
		}
		words = append(words, word)
	}
	return words, nil
}

func parseValue(text string) (*syntax.Word, error) {
	text, err := escapeOperators(text, inValue)
	if err != nil {
		return nil, err
	}
	word, err := newParser().Document(strings.NewReader(text))
	if err != nil {
		return nil, explain(err)
	}
	if word == nil {
		word = &syntax.Word{}
	}
	return word, nil
}

func newParser() *syntax.Parser { return syntax.NewParser(syntax.Variant(syntax.LangPOSIX)) }

// explain drops the position from the parser's error, since it counts in text
// that the user did not write.
func explain(err error) error {
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		cause := strings.Replace(e.Text, "reached EOF", "the text ends", 1)
		return fmt.Errorf("%s; a backslash makes the next character plain text", cause)
	}
	if e, ok := errors.AsType[syntax.LangError](err); ok {
		return fmt.Errorf("%s: not part of POSIX sh; use a script", e.Feature)
	}
	return err
}

// A region is a kind of stretch in shell text. One that can be closed has the
// value of the character that closes it.
type region byte

const (
	inArguments    region = 0
	inValue        region = 1
	inSingleQuotes region = '\''
	inDoubleQuotes region = '"'
	inBackticks    region = '`'
	inParentheses  region = ')'
	inBraces       region = '}'
)

// escapeOperators puts a backslash before each operator that lies outside all
// quotes and substitutions, and enforces the limits. Finding mistakes is left
// to the parser.
func escapeOperators(text string, outermost region) (string, error) {
	var out strings.Builder
	open := nesting{outermost}
	for code := 0; text != ""; {
		switch open.innermost() {
		case inArguments:
			if strings.IndexByte(operators, text[0]) >= 0 {
				out.WriteByte('\\')
			}
		case inBackticks, inParentheses, inBraces:
			code++
		case inValue, inSingleQuotes, inDoubleQuotes:
		}
		n := open.advance(text)
		out.WriteString(text[:n])
		text = text[n:]
		if len(open)-1 > maxNesting {
			return "", fmt.Errorf("quotes and substitutions nest more than %d deep; use a script", maxNesting)
		}
		if code > maxCodeBytes {
			return "", fmt.Errorf("substitutions hold more than %d KiB of text; use a script", maxCodeBytes>>10)
		}
	}
	return out.String(), nil
}

// A nesting lists the regions that are open, outermost first.
type nesting []region

func (n nesting) innermost() region { return n[len(n)-1] }

// advance opens or closes a region as the token that starts text requires, and
// returns that token's length.
func (n *nesting) advance(text string) int {
	in, c := n.innermost(), text[0]
	push := func(r region, length int) int {
		*n = append(*n, r)
		return length
	}
	switch {
	case len(*n) > 1 && region(c) == in:
		*n = (*n)[:len(*n)-1]
	case in == inSingleQuotes:
	case c == '\\', strings.HasPrefix(text, "$$"):
		return min(2, len(text))
	case strings.HasPrefix(text, "$("):
		return push(inParentheses, 2)
	case strings.HasPrefix(text, "${"):
		return push(inBraces, 2)
	case c == '`':
		return push(inBackticks, 1)
	case in == inValue, in == inDoubleQuotes:
	case c == '"', c == '\'':
		return push(region(c), 1)
	case c == '(' && in == inParentheses:
		return push(inParentheses, 1)
	}
	return 1
}
