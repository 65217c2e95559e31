package host

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A symbol is what a token is to the parser: an operator, or one of these.
type symbol string

const (
	symbolName   symbol = "name"
	symbolNumber symbol = "number"
	symbolText   symbol = "text"
	symbolEnd    symbol = "end"
)

type token struct {
	symbol symbol
	// value is a name, a number's digits, or a text without its quotes.
	value string
	span
}

// A span is a range of bytes in the source.
type span struct{ start, end int }

func (s span) through(last span) span { return span{s.start, last.end} }

// The patterns capture a token's value.
var (
	// GridWay passes over $ and braces, and templates have come to rely on it.
	namePattern     = regexp.MustCompile(`^(?:\$\{([A-Za-z]\w*)\}|\$?([A-Za-z]\w*))`)
	numberPattern   = regexp.MustCompile(`^(\.?\d[\w.]*)`)
	textPattern     = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)')`)
	operatorPattern = regexp.MustCompile(`^(&&|\|\||[<>=]=|!\s*=|[-+*/&|!<>=()\[\],;])`)
)

// scan splits src into tokens, of which the last is symbolEnd.
func scan(src string) ([]token, error) {
	var tokens []token
	for at := 0; ; {
		rest := strings.TrimLeftFunc(src[at:], unicode.IsSpace)
		at = len(src) - len(rest)
		if rest == "" {
			return append(tokens, token{symbol: symbolEnd, span: span{at, at}}), nil
		}
		t, ok := scanToken(rest)
		if !ok {
			return nil, errorAt(src, at, "%s", strayCause(rest))
		}
		t.span = span{at, at + t.end}
		tokens, at = append(tokens, t), t.end
	}
}

func scanToken(text string) (token, bool) {
	if m := operatorPattern.FindString(text); m != "" {
		return token{symbol: symbol(strings.Join(strings.Fields(m), "")), span: span{0, len(m)}}, true
	}
	for _, class := range []struct {
		symbol  symbol
		pattern *regexp.Regexp
	}{{symbolName, namePattern}, {symbolNumber, numberPattern}, {symbolText, textPattern}} {
		if m := class.pattern.FindStringSubmatch(text); m != nil {
			return token{class.symbol, strings.Join(m[1:], ""), span{0, len(m[0])}}, true
		}
	}
	return token{}, false
}

// strayCause explains why text does not begin with a token.
func strayCause(text string) string {
	switch r, _ := utf8.DecodeRuneInString(text); r {
	case '"', '\'':
		return fmt.Sprintf("this %c is never closed; add another at the end of the text", r)
	case '“', '”', '‘', '’':
		return fmt.Sprintf(`%c is a typographic quote; write " instead`, r)
	default:
		return fmt.Sprintf("unexpected character %q; remove it, or put text in double quotes", r)
	}
}

func errorAt(src string, offset int, format string, args ...any) error {
	return &SyntaxError{Column: utf8.RuneCountInString(src[:offset]) + 1, Cause: fmt.Sprintf(format, args...)}
}
