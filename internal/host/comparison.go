package host

import (
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"mvdan.cc/sh/v3/pattern"
)

func (p *parser) comparison() (*term, error) {
	left, err := p.sum()
	if err != nil {
		return nil, err
	}
	if p.at(symbolName) && p.peek().value == "in" {
		p.take()
		return p.membership(left)
	}
	if !p.at("=", "==", "!=", "<", "<=", ">", ">=") {
		return left, nil
	}
	op := p.take().symbol
	if op == "=" {
		op = "=="
	}
	right, err := p.sum()
	if err != nil {
		return nil, err
	}
	node, err := p.compare(op, left, right)
	return newCondition(left.through(right.span), node), err
}

func (p *parser) compare(op symbol, left, right *term) (ast.Node, error) {
	if op == "==" || op == "!=" {
		switch {
		case left.kind == kindAttribute && right.kind == kindAttribute:
			return p.compareAttributes(op, left, right)
		case left.kind == kindAttribute && right.kind == kindText:
			return p.compareText(op, left, right)
		case left.kind == kindText && right.kind == kindAttribute:
			return p.compareText(op, right, left)
		}
	}
	return binary(op, left.number(), right.number()), p.need(kindNumber, left, right)
}

// compareText follows GridWay: an attribute that is not a text is neither equal
// to a pattern nor different from it.
func (p *parser) compareText(op symbol, attribute, text *term) (ast.Node, error) {
	node, err := p.fits(attribute.value, text)
	if op == "!=" {
		node = binary("&&", isSet(asText, attribute.value), unary("!", node))
	}
	return node, err
}

// fits holds if the named attribute is a text that fits a shell pattern.
func (p *parser) fits(name string, text *term) (ast.Node, error) {
	if !strings.ContainsAny(text.value, `*?[\`) {
		return binary("==", asText.of(name), &ast.StringNode{Value: text.value}), nil
	}
	re, err := pattern.Regexp(text.value, pattern.EntireString)
	if err == nil {
		_, err = regexp.Compile(re)
	}
	if err != nil {
		return nil, p.errorf(text.span, `%s is not a valid pattern; write \[ and \\ to match those characters`, p.quote(text.span))
	}
	return matches(name, re), nil
}

// compareAttributes compares two values as they are. Read as numbers, any two
// texts would be equal.
func (p *parser) compareAttributes(op symbol, left, right *term) (ast.Node, error) {
	if isUpper(left.value) && !isUpper(right.value) {
		return nil, p.errorf(right.span, `%s would be read as an attribute; if it is a text, write "%[1]s"`, right.value)
	}
	bothSet := binary("&&", isSet(asEither, left.value), isSet(asEither, right.value))
	return binary("&&", bothSet, binary(op, asEither.of(left.value), asEither.of(right.value))), nil
}

func isUpper(name string) bool { return name == strings.ToUpper(name) }

// membership reads the list after "in": all patterns, or all numbers.
func (p *parser) membership(left *term) (*term, error) {
	if !p.at("[", "(") {
		return nil, p.unexpected(`a list, like ["short", "long"]`)
	}
	closing := symbol("]")
	if p.at("(") {
		closing = ")"
	}
	items, end, err := p.list(closing)
	if err != nil {
		return nil, err
	}
	among := p.amongNumbers
	// A bare word in the list is far more often a text that lacks its quotes
	// than an attribute.
	if slices.ContainsFunc(items, func(t *term) bool { return t.kind != kindNumber }) {
		among = p.amongTexts
	}
	node, err := among(left, items)
	return newCondition(left.through(end), node), err
}

func (p *parser) amongNumbers(left *term, items []*term) (ast.Node, error) {
	return binary("in", left.number(), &ast.ArrayNode{Nodes: numbers(items)}), p.need(kindNumber, left)
}

func (p *parser) amongTexts(left *term, items []*term) (ast.Node, error) {
	if err := p.need(kindAttribute, left); err != nil {
		return nil, err
	}
	if err := p.need(kindText, items...); err != nil {
		return nil, err
	}
	var node ast.Node = &ast.BoolNode{Value: false}
	for _, item := range items {
		fits, err := p.fits(left.value, item)
		if err != nil {
			return nil, err
		}
		node = binary("||", node, fits)
	}
	return node, nil
}
