package words

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A quoter rewrites a script's syntax so that its names stay data.
type quoter struct {
	*Script
	// isList has an entry for each name.
	isList map[string]bool
	err    error
}

// A setting is how the shell treats an expansion where it stands.
type setting int

const (
	amongWords setting = iota // it is split into words, and matched against files
	asOneWord                 // it is not split, but may be taken for a pattern
	inQuotes                  // it is text
	// inOurQuotes is inQuotes where the author wrote none, and so counts on single ones.
	inOurQuotes
	inArithmetic
)

func (q *quoter) bound(name string) bool {
	_, ok := q.isList[name]
	return ok
}

func (q *quoter) print(node syntax.Node) string {
	var text strings.Builder
	q.err = cmp.Or(q.err, syntax.NewPrinter().Print(&text, node))
	return text.String()
}

// walk rewrites the commands below root.
func (q *quoter) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Word:
			q.word(n, amongWords)
		case *syntax.Assign:
			q.assigned(n.Name)
			q.word(n.Value, asOneWord)
		case *syntax.WordIter:
			q.assigned(n.Name)
			return true
		case *syntax.Redirect:
			q.redirect(n)
		case *syntax.CaseClause:
			q.caseClause(n)
		case *syntax.CallExpr:
			q.declaration(n)
		default:
			return true
		}
		return false
	})
}

func (q *quoter) assigned(name *syntax.Lit) {
	if name != nil && q.isList[name.Value] {
		q.err = cmp.Or(q.err, fmt.Errorf("the script sets %s, which is a list; use another name", name.Value))
	}
}

// declaration rewrites a simple command. The arguments of some are assignments.
func (q *quoter) declaration(call *syntax.CallExpr) {
	for _, a := range call.Assigns {
		q.walk(a)
	}
	in := amongWords
	for i, arg := range call.Args {
		name := arg.Lit()
		if q.word(arg, in); i == 0 && (name == "export" || name == "readonly" || name == "local") {
			in = asOneWord
		}
	}
}

func (q *quoter) caseClause(c *syntax.CaseClause) {
	q.word(c.Word, asOneWord)
	for _, item := range c.Items {
		for _, pattern := range item.Patterns {
			q.word(pattern, asOneWord)
		}
		for _, stmt := range item.Stmts {
			q.walk(stmt)
		}
	}
}

func (q *quoter) redirect(r *syntax.Redirect) {
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
		q.word(r.Word, asOneWord)
		return
	}
	if delimiter := r.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) || r.Hdoc == nil {
		q.word(r.Hdoc, inQuotes)
		return
	}
	// A document with a quoted delimiter expands nothing, so it becomes one that does.
	body := r.Hdoc.Lit()
	parts := q.literal(body, inQuotes, func(text string) syntax.WordPart { return lit(documentEscaper.Replace(text)) })
	if len(parts) > 1 {
		delimiter := "EOF"
		for strings.Contains(body, delimiter) {
			delimiter += "_"
		}
		// The printer lays lines out by their positions.
		first, last := parts[0].(*syntax.Lit), parts[len(parts)-1].(*syntax.Lit)
		first.ValuePos, last.ValueEnd = r.Hdoc.Pos(), r.Hdoc.End()
		r.Word.Parts, r.Hdoc.Parts = []syntax.WordPart{&syntax.Lit{ValuePos: r.Word.Pos(), ValueEnd: r.Word.End(), Value: delimiter}}, parts
	}
}

var (
	documentEscaper = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`")
	quotesEscaper   = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`", `"`, `\"`)
	// reference matches a name in text that the shell does not expand, and what escapes one.
	// It needs its braces there, since $name is likely to be awk's or Perl's.
	reference = regexp.MustCompile(`\\.|\$\{\w+\}`)
)

func lit(text string) *syntax.Lit { return &syntax.Lit{Value: text} }

func quoted(parts ...syntax.WordPart) syntax.WordPart { return &syntax.DblQuoted{Parts: parts} }

func variable(name string) *syntax.ParamExp { return &syntax.ParamExp{Param: lit(name)} }

// literal splits text that the shell would not expand at each name. plain gives the syntax
// of the text around them.
func (q *quoter) literal(text string, in setting, plain func(string) syntax.WordPart) (parts []syntax.WordPart) {
	done := 0
	for _, at := range reference.FindAllStringIndex(text, -1) {
		if name := strings.Trim(text[at[0]:at[1]], "${}"); q.bound(name) {
			parts, done = append(parts, plain(text[done:at[0]]), q.expansion(variable(name), in)), at[1]
		}
	}
	return append(parts, plain(text[done:]))
}

func (q *quoter) word(w *syntax.Word, in setting) {
	if w != nil {
		w.Parts = q.parts(w.Parts, in)
	}
}

func (q *quoter) parts(parts []syntax.WordPart, in setting) (rewritten []syntax.WordPart) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.SglQuoted:
			rewritten = append(rewritten, q.singleQuoted(p, in)...)
			continue
		case *syntax.DblQuoted:
			inside := inQuotes
			if in == inArithmetic {
				inside = in
			}
			p.Parts = q.parts(p.Parts, inside)
		case *syntax.ParamExp:
			part = q.expansion(p, in)
		case *syntax.ArithmExp:
			q.arithmetic(p.X)
		case *syntax.CmdSubst:
			q.walk(p)
		}
		rewritten = append(rewritten, part)
	}
	return rewritten
}

func (q *quoter) singleQuoted(p *syntax.SglQuoted, in setting) []syntax.WordPart {
	if in == inQuotes { // the quotes are text there, and the shell expands what they hold
		for name := range q.isList {
			q.used[name] = q.used[name] || strings.Contains(p.Value, name)
		}
		return []syntax.WordPart{p}
	}
	parts := q.literal(p.Value, inQuotes, func(text string) syntax.WordPart { return lit(quotesEscaper.Replace(text)) })
	if len(parts) == 1 && in != inOurQuotes {
		return []syntax.WordPart{p}
	}
	return []syntax.WordPart{&syntax.DblQuoted{Left: p.Left, Right: p.Right, Parts: parts}}
}

// expansion returns what is to stand in the place of p.
func (q *quoter) expansion(p *syntax.ParamExp, in setting) syntax.WordPart {
	name, bare := p.Param.Value, in == amongWords || in == asOneWord
	// These stand for their operand or a count, and never for the value.
	indirect := p.Length || p.Exp != nil && (p.Exp.Op == syntax.AlternateUnset || p.Exp.Op == syntax.AlternateUnsetOrNull)
	trims := p.Exp != nil && takesPattern(p.Exp.Op)
	switch direct := q.bound(name) && !indirect; {
	case p.Exp == nil:
	case trims:
		q.word(p.Exp.Word, asOneWord)
	case direct && bare:
		q.word(p.Exp.Word, inOurQuotes)
	default:
		q.word(p.Exp.Word, in)
	}
	switch {
	case !q.bound(name):
		return p
	case q.isList[name] && !indirect && in != inArithmetic && (in == amongWords || trims):
		return q.slot(p, in, trims)
	}
	switch q.used[name] = true; {
	case indirect:
		return p
	case in == inArithmetic:
		q.counts = true
		return lit("$(gw_number " + name + " " + q.print(quoted(p)) + ")")
	case bare:
		return &syntax.DblQuoted{Left: p.Pos(), Right: p.End(), Parts: []syntax.WordPart{p}}
	}
	return p
}

// slot returns the marker of a use of a list that takes its values one by one.
func (q *quoter) slot(p *syntax.ParamExp, in setting, trims bool) syntax.WordPart {
	// An empty list is no word, yet the command must still be one to the parser.
	s := slot{name: p.Param.Value, between: " ", empty: "${gw_none-}"}
	switch in {
	case amongWords:
		s.quote = `"`
	case asOneWord:
		s.quote, s.between = `"`, `" "`
	default:
	}
	switch {
	case trims && p.Exp.Word != nil:
		s.trim = p.Exp.Op.String() + q.print(p.Exp.Word)
	case p.Exp != nil && !trims:
		s.empty, q.used[s.name] = q.print(quoted(p)), true
	}
	q.slots = append(q.slots, s)
	return &syntax.Lit{ValuePos: p.Pos(), ValueEnd: p.End(), Value: marker + strconv.Itoa(len(q.slots)-1) + marker}
}

// arithmetic rewrites an expression, in which a name needs no $.
func (q *quoter) arithmetic(x syntax.ArithmExpr) {
	switch x := x.(type) {
	case *syntax.Word:
		if q.bound(x.Lit()) {
			x.Parts = []syntax.WordPart{variable(x.Lit())}
		}
		q.word(x, inArithmetic)
	case *syntax.ParenArithm:
		q.arithmetic(x.X)
	case *syntax.UnaryArithm:
		q.operand(x.X, x.Op == syntax.Inc || x.Op == syntax.Dec)
	case *syntax.BinaryArithm:
		compares := x.Op == syntax.Eql || x.Op == syntax.Neq || x.Op == syntax.Leq || x.Op == syntax.Geq
		q.operand(x.X, strings.HasSuffix(x.Op.String(), "=") && !compares)
		q.arithmetic(x.Y)
	}
}

func (q *quoter) operand(x syntax.ArithmExpr, assigned bool) {
	if w, ok := x.(*syntax.Word); ok && assigned && q.bound(w.Lit()) {
		q.err = cmp.Or(q.err, fmt.Errorf("arithmetic cannot set %s; write %[1]s=$((...))", w.Lit()))
	}
	q.arithmetic(x)
}
