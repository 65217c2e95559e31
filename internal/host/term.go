package host

import "github.com/expr-lang/expr/ast"

// A kind is the type of a term. Its value is how a message speaks of it.
type kind string

const (
	kindCondition kind = "a condition"
	kindNumber    kind = "a number"
	kindText      kind = "a text"
	// An attribute is a number or a text according to what it stands beside.
	kindAttribute kind = "an attribute"
)

// A term is a part of an expression that has been parsed.
type term struct {
	kind kind
	span
	// node is the expr code of a condition or a number.
	node ast.Node
	// value is a text, or an attribute's name.
	value string
	// decimal marks a number that keeps its fraction in a division even when it
	// happens to be whole.
	decimal bool
	// both holds the two sides of a condition that is an "and".
	both []*term
}

func newCondition(s span, node ast.Node) *term {
	return &term{kind: kindCondition, span: s, node: node}
}

func newNumber(s span, node ast.Node, decimal bool) *term {
	return &term{kind: kindNumber, span: s, node: node, decimal: decimal}
}

func and(a, b *term) *term {
	t := newCondition(a.through(b.span), binary("&&", a.node, b.node))
	t.both = []*term{a, b}
	return t
}

func or(a, b *term) *term { return newCondition(a.through(b.span), binary("||", a.node, b.node)) }

func arithmetic(op symbol, a, b *term) *term {
	decimal := a.decimal || b.decimal
	node := binary(op, a.number(), b.number())
	if op == "/" {
		divide := divideWhole
		if decimal {
			divide = divideExactly
		}
		node = &ast.CallNode{Callee: &ast.IdentifierNode{Value: divide}, Arguments: []ast.Node{a.number(), b.number()}}
	}
	return newNumber(a.through(b.span), node, decimal)
}

// is reports whether t can be used as a k.
func (t *term) is(k kind) bool { return t.kind == k || t.kind == kindAttribute && k == kindNumber }

// number is the code of a term that is(kindNumber).
func (t *term) number() ast.Node {
	if t.kind == kindAttribute {
		return asNumber.of(t.value)
	}
	return t.node
}

// appendClauses appends the conditions that must all hold for t to hold.
func (t *term) appendClauses(clauses []*term) []*term {
	if t.both == nil {
		return append(clauses, t)
	}
	return t.both[1].appendClauses(t.both[0].appendClauses(clauses))
}

func constant(n float64) ast.Node { return &ast.FloatNode{Value: n} }

func unary(op symbol, node ast.Node) ast.Node {
	return &ast.UnaryNode{Operator: string(op), Node: node}
}

func binary(op symbol, left, right ast.Node) ast.Node {
	return &ast.BinaryNode{Operator: string(op), Left: left, Right: right}
}

// isSet holds if the named attribute has a value in view v.
func isSet(v view, name string) ast.Node { return binary("!=", v.of(name), &ast.NilNode{}) }

// matches holds if the named attribute is a text that fits a regular expression.
func matches(name, re string) ast.Node {
	return binary("&&", isSet(asText, name), binary("matches", asText.of(name), &ast.StringNode{Value: re}))
}
