package config

import (
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// A field ties a key to a variable, for reading and for writing.
type field struct {
	key  string
	read func(d *decoder, value *yaml.Node)
	// written is the variable as YAML, or nil if it is not set.
	written *yaml.Node
	// A restriction returns why the key does not apply beside the others, or "".
	restriction func() string
	// mayBeBare is set if the key means something with no value after it.
	mayBeBare bool
}

func (f field) only(restriction func() string) field {
	f.restriction = restriction
	return f
}

func unless(applies bool, reason string) string {
	if applies {
		return ""
	}
	return reason
}

// record reads the mapping n into fields, and returns its entries. It reports whether
// they were free of mistakes, since after a misspelt key or driver, what seems missing
// or out of place is not.
func (d *decoder) record(n *yaml.Node, what string, fields []field) (entries map[string]entry, ok bool) {
	var keys, bare []string
	for _, f := range fields {
		if keys = append(keys, f.key); f.mayBeBare {
			bare = append(bare, f.key)
		}
	}
	before := len(d.mistakes)
	entries = d.mapping(n, what, keys, bare...)
	for _, f := range fields {
		if e, ok := entries[f.key]; ok {
			f.read(d, e.value)
		}
	}
	return entries, len(d.mistakes) == before
}

// restrict reports the entries that do not apply.
func (d *decoder) restrict(fields []field, entries map[string]entry) {
	for _, f := range fields {
		if e, ok := entries[f.key]; ok && f.restriction != nil && f.restriction() != "" {
			d.reportf(e.key, "%s %s", f.key, f.restriction())
		}
	}
}

// mappingOf gives the fields that are set as a YAML mapping.
func mappingOf(fields []field) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
		if f.written != nil {
			n.Content = append(n.Content, scalarNode(f.key), f.written)
		}
	}
	return n
}

// A parser checks and converts one value. Its error gives the cause and the fix.
type parser[T any] func(text string) (T, error)

// scalar reads a single value. It starts from the text as typed, since YAML's
// own types would turn a site called 1.10 into 1.1.
func scalar[T any](d *decoder, n *yaml.Node, key string, parse parser[T]) (value T, ok bool) {
	if !d.is(resolve(n), yaml.ScalarNode, key, `one value, in quotes if it has [ ] { } or ": "`) || !d.afford(n) {
		return value, false
	}
	value, err := parse(resolve(n).Value)
	if err != nil {
		d.reportf(n, "%s: %v", key, err)
	}
	return value, err == nil
}

func one[T comparable](key string, variable *T, parse parser[T]) field {
	return defaulted(key, variable, *new(T), parse)
}

// defaulted is a single value that is not written if it is the usual one.
func defaulted[T comparable](key string, variable *T, usual T, parse parser[T]) field {
	f := field{key: key, read: func(d *decoder, n *yaml.Node) {
		if value, ok := scalar(d, n, key, parse); ok {
			*variable = value
		}
	}}
	if *variable != usual {
		f.written = scalarNode(*variable)
	}
	return f
}

// zeroable is a number that may be [ExplicitZero].
func zeroable(key string, variable *int, parse parser[int]) field {
	f := one(key, variable, parse)
	if *variable == ExplicitZero {
		f.written = scalarNode(0)
	}
	return f
}

// optional is a single value that is nil unless it is given.
func optional[T any](key string, variable **T, parse parser[T]) field {
	f := field{key: key, read: func(d *decoder, n *yaml.Node) {
		if value, ok := scalar(d, n, key, parse); ok {
			*variable = &value
		}
	}}
	if *variable != nil {
		f.written = scalarNode(**variable)
	}
	return f
}

// section is a mapping with fields of its own.
func section(key string, fields ...field) field {
	f := field{key: key, read: func(d *decoder, n *yaml.Node) { d.record(n, key, fields) }}
	if n := mappingOf(fields); len(n.Content) > 0 {
		f.written, n.Style = n, yaml.FlowStyle
	}
	return f
}

func many[T any](key string, variable *[]T, parse parser[T], example string) field {
	f := field{key: key, read: func(d *decoder, n *yaml.Node) {
		for _, item := range d.list(n, key, example) {
			if value, ok := scalar(d, item, "an item of "+key, parse); ok {
				*variable = append(*variable, value)
			}
		}
	}}
	if len(*variable) > 0 {
		f.written = &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, value := range *variable {
			f.written.Content = append(f.written.Content, scalarNode(value))
		}
	}
	return f
}

// oneOrMany is a list that needs no brackets around a single item.
func oneOrMany[T any](key string, variable *[]T, parse parser[T], example string) field {
	f := many(key, variable, parse, example)
	readList := f.read
	f.read = func(d *decoder, n *yaml.Node) {
		if n.Kind != yaml.ScalarNode {
			readList(d, n)
		} else if value, ok := scalar(d, n, key, parse); ok {
			*variable = []T{value}
		}
	}
	if len(*variable) == 1 {
		f.written = f.written.Content[0]
	}
	return f
}

// command is a program and its arguments.
func command(key string, variable *[]string, example string) field {
	parse := program
	return many(key, variable, func(text string) (string, error) {
		defer func() { parse = anyText }()
		return parse(text)
	}, example)
}

// options is a command's options, each followed by any value that it takes.
// YAML splits [--mail-type=END,FAIL] in two, which must not pass in silence.
func options(key string, variable *[]string, example string) field {
	valueMayFollow := false
	return many(key, variable, func(text string) (string, error) {
		isOption := strings.HasPrefix(text, "-")
		stray := !isOption && !valueMayFollow
		valueMayFollow = isOption && !strings.Contains(text, "=")
		if stray {
			return "", fmt.Errorf("%q is neither an option nor the value of one; start it with -, or put an option that has a comma in quotes", text)
		}
		return oneLine(text)
	}, example)
}

// script is a text that may also be given as a list of its lines.
func script(key string, variable *string) field {
	f := one(key, variable, anyText)
	readWhole := f.read
	f.read = func(d *decoder, n *yaml.Node) {
		if n.Kind != yaml.SequenceNode {
			readWhole(d, n)
			return
		}
		var lines []string
		many(key, &lines, anyText, "").read(d, n)
		*variable = strings.Join(lines, "\n")
	}
	return f
}

func scalarNode[T any](value T) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: fmt.Sprint(value)}
	switch any(value).(type) {
	case int:
		n.Tag = "!!int"
	case float64:
		n.Tag = "" // 2 and 2.5 are both written bare
	case bool:
		n.Tag = "!!bool"
	case time.Duration:
		n.Value = strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(n.Value)
	}
	// Only double quotes keep every text as it is; a block can lose leading blanks.
	if strings.TrimLeft(n.Value, " \t\n") != n.Value {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
