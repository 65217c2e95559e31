package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/scanner"
)

// An overParser reads and works out an expression such as cross(a, dot(b, c)).
type overParser struct {
	scanner.Scanner
	token rune
	// ports holds those that the expression has yet to name.
	ports map[string]operand
	used  []string
}

var errOverSyntax = errors.New("write it like cross(a, dot(b, c)), with the names of the step's inputs")

// over returns the operand that text describes, and takes the ports that it names out
// of the map.
func over(text string, ports map[string]operand) (operand, error) {
	p := &overParser{ports: ports}
	p.Init(strings.NewReader(text))
	p.Mode, p.Error = scanner.ScanIdents, func(*scanner.Scanner, string) {} // a bad character is a bad token
	p.token = p.Scan()
	x, err := p.operand(0)
	if err == nil && p.token != scanner.EOF {
		err = errOverSyntax
	}
	return x, err
}

// take moves past the current token if it is the one wanted.
func (p *overParser) take(want rune) bool {
	if p.token != want {
		return false
	}
	p.token = p.Scan()
	return true
}

func (p *overParser) operand(depth int) (x operand, err error) {
	name := p.TokenText()
	switch {
	case depth > maxAxes:
		return x, fmt.Errorf("it is nested more than %d deep", maxAxes)
	case !p.take(scanner.Ident):
		return x, errOverSyntax
	case !p.take('('):
		return p.port(name)
	}
	combine := combiners[strings.ToLower(name)]
	if combine == nil {
		return x, unknown("product", name, slices.Collect(maps.Keys(combiners)))
	}
	if x, err = p.operand(depth + 1); err != nil {
		return x, err
	}
	for p.take(',') {
		y, err := p.operand(depth + 1)
		if err != nil {
			return x, err
		}
		if x, err = checked(combine(x, y)); err != nil {
			return x, err
		}
	}
	if !p.take(')') {
		return x, errOverSyntax
	}
	return x, nil
}

func checked(x operand, err error) (operand, error) {
	if err != nil {
		return x, err
	}
	return x, x.check()
}

func (p *overParser) port(name string) (operand, error) {
	x, ok := p.ports[name]
	switch {
	case slices.Contains(p.used, name):
		return x, fmt.Errorf("it names %s twice; to pair a list with itself, give the step two inputs from it", name)
	case !ok:
		return x, unknown("input", name, slices.Collect(maps.Keys(p.ports)))
	}
	p.used = append(p.used, name)
	delete(p.ports, name)
	return x, nil
}
