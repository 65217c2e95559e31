package flow

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gridwright/gridwright/internal/suggest"
)

// isEmpty reports whether a key is absent, or has nothing after it.
func isEmpty(n *yaml.Node) bool { return n == nil || n.Tag == "!!null" && n.Value == "" }

// entries yields the keys and values of a map, which may be empty.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// items returns those of a list. Any other value is a list of one.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case isEmpty(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// keyword returns the usual spelling of one of the language's keys.
func keyword(key *yaml.Node) string { return strings.ReplaceAll(strings.ToLower(key.Value), "-", "_") }

// needMap refuses what is neither a map nor empty.
func (r *reader) needMap(n *yaml.Node, what, example string) error {
	if isEmpty(n) || n.Kind == yaml.MappingNode {
		return nil
	}
	return r.errorf(n, "%s is a map, as in %s", what, example)
}

// fields returns the values of a map whose keys are the language's. Keys that start
// with x- are passed over, so that anchors have a place to stand.
func (r *reader) fields(n *yaml.Node, what string, known ...string) (map[string]*yaml.Node, error) {
	if err := r.needMap(n, what, known[0]+": ..."); err != nil {
		return nil, err
	}
	fields := map[string]*yaml.Node{}
	for key, value := range entries(n) {
		switch name := keyword(key); {
		case strings.HasPrefix(name, "x_"):
		case !slices.Contains(known, name) && n.Style == yaml.FlowStyle && isEmpty(value):
			return nil, r.errorf(key, "%s has no key %.60q; inside { }, a value with a comma needs quotes", what, key.Value)
		case !slices.Contains(known, name):
			return nil, r.errorf(key, "%s has no key %.60q; %s", what, key.Value, hint(name, known))
		case fields[name] != nil:
			return nil, r.errorf(key, "%q is also on line %d; keep one", key.Value, fields[name].Line)
		default:
			fields[name] = value
		}
	}
	return fields, nil
}

// hint says what may have been meant by a name that is none of the known ones.
func hint(name string, known []string) string {
	const listed = 8
	if nearest, ok := suggest.Nearest(name, known); ok {
		return "did you mean " + nearest + "?"
	}
	if len(known) == 0 || len(known) > listed {
		return "see docs/workflows.md"
	}
	return "use " + strings.Join(known, ", ")
}

// text returns a single value just as it was typed: 0.10 and no are not numbers or truths.
func (r *reader) text(n *yaml.Node, what string) (string, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", r.errorf(n, "%s takes one value here, not a list or a map; put text with [ { or : in quotes", what)
	case isEmpty(n):
		return "", r.errorf(n, `%s has no value; for empty text write ""`, what)
	case strings.ContainsRune(n.Value, 0):
		return "", r.errorf(n, "%s holds a NUL", what)
	}
	return n.Value, nil
}

// texts reads a list of values, or one.
func (r *reader) texts(n *yaml.Node, what string) (values []string, err error) {
	for _, item := range items(n) {
		value, err := r.text(item, what)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)

// checkName refuses a name of a step or an input that could not be referred to.
func (r *reader) checkName(key *yaml.Node) error {
	const longest = 100
	if len(key.Value) > longest || !namePattern.MatchString(key.Value) {
		return r.errorf(key, "%.60q cannot be a name; use up to %d letters, digits, _ and -", key.Value, longest)
	}
	return nil
}
