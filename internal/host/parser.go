package host

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on an expression, far above real use.
const (
	maxSourceBytes = 32 << 10
	maxDepth       = 100
)

// A parser reads GridWay's dialect and emits expr's syntax tree. It checks
// types as it goes, so that what it emits cannot fail. From loose to tight:
//
//	logic      = negation { ("&" | "|" | "&&" | "||") negation }
//	negation   = "!" negation | comparison
//	comparison = sum [ ("=" | "==" | "!=" | "<" | "<=" | ">" | ">=") sum | "in" list ]
//	sum        = product { ("+" | "-") product }
//	product    = operand { ("*" | "/") operand }
//	operand    = NUMBER | TEXT | NAME | NAME list | "-" product | "(" logic ")"
type parser struct {
	src    string
	tokens []token
	depth  int
}

// parse returns the term that src spells, or nil if it is empty.
func parse(src string, want kind) (*term, error) {
	switch {
	case len(src) > maxSourceBytes:
		return nil, errorAt(src, maxSourceBytes, "the expression is longer than the limit of %d bytes; shorten it with patterns or \"in\"", maxSourceBytes)
	case !utf8.ValidString(src):
		return nil, errorAt(src, strings.IndexRune(src, utf8.RuneError), "this is not UTF-8; save the file as UTF-8")
	}
	tokens, err := scan(src)
	if err != nil {
		return nil, err
	}
	p := &parser{src: src, tokens: tokens}
	if p.at(";", symbolEnd) {
		return nil, p.end()
	}
	root, err := p.logic()
	if err != nil {
		return nil, err
	}
	if err := p.end(); err != nil {
		return nil, err
	}
	return root, p.need(want, root)
}

func (p *parser) end() error {
	if p.at(";") {
		if p.take(); !p.at(symbolEnd) {
			return p.errorf(p.peek().span, `a ";" ends the expression; join its parts with an operator such as &`)
		}
	}
	if !p.at(symbolEnd) {
		return p.unexpected("an operator")
	}
	return nil
}

func (p *parser) logic() (*term, error) {
	var operands []*term
	var operators []token
	for {
		t, err := p.negation()
		if err != nil {
			return nil, err
		}
		operands = append(operands, t)
		if !p.at("&", "|", "&&", "||") {
			break
		}
		operators = append(operators, p.take())
	}
	if len(operators) == 0 {
		return operands[0], nil
	}
	if err := p.need(kindCondition, operands...); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(operators, func(op token) bool { return len(op.symbol) == 1 }) {
		return groupAndsFirst(operands, operators), nil
	}
	return p.groupFromLeft(operands, operators)
}

// groupAndsFirst joins operands as C does: && binds tighter than ||.
func groupAndsFirst(operands []*term, operators []token) *term {
	groups := []*term{operands[0]}
	for i, op := range operators {
		if last := len(groups) - 1; op.symbol == "&&" {
			groups[last] = and(groups[last], operands[i+1])
		} else {
			groups = append(groups, operands[i+1])
		}
	}
	t := groups[0]
	for _, group := range groups[1:] {
		t = or(t, group)
	}
	return t
}

// groupFromLeft joins operands as GridWay does: & and | bind equally. It refuses
// a chain that also has C's operators if the two rules would disagree on it.
func (p *parser) groupFromLeft(operands []*term, operators []token) (*term, error) {
	mixed := slices.ContainsFunc(operators, func(op token) bool { return len(op.symbol) == 2 })
	t, afterOr := operands[0], false
	for i, op := range operators {
		switch {
		case op.symbol[0] == '|':
			t, afterOr = or(t, operands[i+1]), true
		case mixed && afterOr:
			return nil, p.errorf(op.span, "& and | group from the left but && comes before ||, so this mix is ambiguous; add brackets")
		default:
			t = and(t, operands[i+1])
		}
	}
	return t, nil
}

func (p *parser) negation() (*term, error) {
	if !p.at("!") {
		return p.comparison()
	}
	op := p.take()
	t, err := p.nested(op, p.negation)
	if err != nil {
		return nil, err
	}
	return newCondition(op.through(t.span), unary("!", t.node)), p.need(kindCondition, t)
}

func (p *parser) sum() (*term, error) { return p.chain(p.product, "+", "-") }

func (p *parser) product() (*term, error) { return p.chain(p.operand, "*", "/") }

// chain reads operands joined by arithmetic operators that group from the left.
func (p *parser) chain(operand func() (*term, error), operators ...symbol) (*term, error) {
	left, err := operand()
	if err != nil {
		return nil, err
	}
	for p.at(operators...) {
		op := p.take()
		right, err := operand()
		if err != nil {
			return nil, err
		}
		if err := p.need(kindNumber, left, right); err != nil {
			return nil, err
		}
		left = arithmetic(op.symbol, left, right)
	}
	return left, nil
}

func (p *parser) operand() (*term, error) {
	if !p.at(symbolNumber, symbolText, symbolName, "-", "(") {
		return nil, p.unexpected("an attribute, a number or a text")
	}
	switch t := p.take(); t.symbol {
	case symbolNumber:
		return p.literal(t)
	case symbolText:
		return &term{kind: kindText, span: t.span, value: t.value}, nil
	case symbolName:
		return p.name(t)
	case "-":
		return p.negative(t)
	default:
		return p.bracketed(t)
	}
}

func (p *parser) literal(t token) (*term, error) {
	if !decimalPattern.MatchString(t.value) {
		return nil, p.errorf(t.span, "%s is not a number; write digits with no unit, or put text in double quotes", p.quote(t.span))
	}
	n, err := strconv.ParseFloat(t.value, 64)
	if err != nil {
		return nil, p.errorf(t.span, "the number %s is too large", p.quote(t.span))
	}
	return newNumber(t.span, constant(n), strings.Contains(t.value, ".")), nil
}

func (p *parser) name(t token) (*term, error) {
	switch {
	case p.at("("):
		return p.call(t)
	case p.at("["):
		return nil, p.errorf(p.peek().span, "an attribute takes no index here; write %s alone, and each queue is tried in turn", t.value)
	}
	// LOAD / CPU_SMP must not drop to 0 each time the load passes a whole number.
	return &term{kind: kindAttribute, span: t.span, value: t.value, decimal: t.value == Load}, nil
}

// negative reads what follows a minus sign. As in GridWay, a minus that touches
// a digit belongs to that number, and any other takes in the whole product.
func (p *parser) negative(minus token) (*term, error) {
	rule := p.product
	if p.at(symbolNumber) && p.peek().start == minus.end {
		rule = p.operand
	}
	t, err := p.nested(minus, rule)
	if err != nil {
		return nil, err
	}
	return newNumber(minus.through(t.span), unary("-", t.number()), t.decimal), p.need(kindNumber, t)
}

func (p *parser) bracketed(open token) (*term, error) {
	t, err := p.nested(open, p.logic)
	if err != nil {
		return nil, err
	}
	t.span, err = p.close(open, ")")
	return t, err
}

// list reads terms between the next token, an opening bracket, and its match.
func (p *parser) list(closing symbol) ([]*term, span, error) {
	open := p.take()
	var items []*term
	for {
		t, err := p.nested(open, p.logic)
		if err != nil {
			return nil, span{}, err
		}
		items = append(items, t)
		if !p.at(",") {
			whole, err := p.close(open, closing)
			return items, whole, err
		}
		p.take()
	}
}

// close takes the bracket that matches open, and returns the span of the pair.
func (p *parser) close(open token, closing symbol) (span, error) {
	switch {
	case p.at(closing):
		return open.through(p.take().span), nil
	case p.at(symbolEnd, ";"):
		return span{}, p.errorf(open.span, "this %s is never closed; add a %s", open.symbol, closing)
	}
	return span{}, p.unexpected("an operator or " + string(closing))
}

// nested applies rule one level deeper than the token that opens it.
func (p *parser) nested(open token, rule func() (*term, error)) (*term, error) {
	if p.depth == maxDepth {
		return nil, p.errorf(open.span, "the expression is nested deeper than the limit of %d levels; remove brackets", maxDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	return rule()
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) at(symbols ...symbol) bool { return slices.Contains(symbols, p.peek().symbol) }

func (p *parser) take() token {
	t := p.peek()
	p.tokens = p.tokens[1:]
	return t
}

// need refuses the first of terms that cannot be used as a want.
func (p *parser) need(want kind, terms ...*term) error {
	for _, t := range terms {
		if t.is(want) {
			continue
		}
		var fix string
		switch {
		case want == kindCondition:
			fix = `; write a comparison, like GPUS > 0 or ARCH = "x86_64"`
		case want == kindNumber && t.kind == kindCondition:
			fix = "; make it one with if(CONDITION, 1, 0)"
		case want == kindText:
			fix = "; put it in double quotes"
		case t.kind == kindText:
			fix = `; a text can only be compared with an attribute by =, != or "in"`
		}
		return p.errorf(t.span, "%s is %s where %s is needed%s", p.quote(t.span), t.kind, want, fix)
	}
	return nil
}

func (p *parser) unexpected(want string) error {
	t := p.peek()
	if t.symbol == symbolEnd {
		return p.errorf(t.span, "the expression ends too soon; expected %s", want)
	}
	if op, ok := operatorFor(t); ok {
		return p.errorf(t.span, "unexpected %s; write %s instead", p.quote(t.span), op)
	}
	return p.errorf(t.span, "unexpected %s; expected %s", p.quote(t.span), want)
}

// operatorFor knows the words that other languages have for our operators.
func operatorFor(t token) (symbol, bool) {
	op, ok := map[string]symbol{"and": "&", "or": "|", "not": "!(...)"}[strings.ToLower(t.value)]
	return op, ok && t.symbol == symbolName
}

func (p *parser) quote(s span) string { return excerpt(p.src[s.start:s.end]) }

func (p *parser) errorf(s span, format string, args ...any) error {
	return errorAt(p.src, s.start, format, args...)
}
