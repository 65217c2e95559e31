package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A draft is a configuration that is about to have one edit. The edit splices
// lines, since a trip through the YAML encoder moves comments and drops blank
// lines. A draft is about one top-level key, which it always has, with
// no list or a list in block style.
type draft struct {
	lines []string
	list  entry
}

var (
	// A line, ended as YAML ends it.
	linePattern = regexp.MustCompile(`(?s).*?[\n\r\x{85}\x{2028}\x{2029}]`)
	itemPattern = regexp.MustCompile(`^ *-\s`)
	// The key and the comment of a line whose value is short and has no #.
	keyLinePattern = regexp.MustCompile(`^([^:]*:)[^#]*?(\s+#.*)?\n$`)
)

// newDraft takes text whose every line has its end.
func newDraft(path, key string, text []byte) (*draft, error) {
	document, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	root := rootOf(document)
	if isNull(root) {
		root = &yaml.Node{Kind: yaml.MappingNode, Column: 1}
	}
	d := &draft{lines: linePattern.FindAllString(string(text), -1), list: lookup(root, key)}
	list := d.list.value
	switch {
	case root.Kind != yaml.MappingNode:
		return nil, mistake{path, root.Line, "the configuration is not a mapping; start it with sites:"}
	case !isNull(list) && list.Kind != yaml.SequenceNode:
		return nil, mistake{path, list.Line, key + ` is not a list; write "- name: cluster1" on the next line`}
	case isFlow(root), isFlow(list):
		return redraftAsBlock(path, key, document, list)
	case d.list.key == nil:
		d.lines = append(d.lines, strings.Repeat(" ", root.Column-1)+key+":\n")
		d.list = entry{&yaml.Node{Line: len(d.lines), Column: root.Column}, &yaml.Node{}}
	}
	return d, nil
}

func isFlow(n *yaml.Node) bool { return n != nil && n.Style&yaml.FlowStyle != 0 && len(n.Content) > 0 }

// redraftAsBlock gives each item of a list in [brackets] lines of its own.
func redraftAsBlock(path, key string, document, list *yaml.Node) (*draft, error) {
	rootOf(document).Style = 0
	if list != nil {
		list.Style = 0
	}
	text, err := encode(document)
	if err != nil {
		return nil, err
	}
	return newDraft(path, key, text)
}

// hasList reports whether there is a list, even an empty one.
func (d *draft) hasList() bool { return !isNull(d.list.value) }

func (d *draft) names() []string {
	names := make([]string, len(d.list.value.Content))
	for i, site := range d.list.value.Content {
		if name := lookup(resolve(site), "name").value; name != nil {
			names[i] = resolve(name).Value
		}
	}
	return names
}

// add appends the items of a list, or gives a mapping to a key that has no value.
func (d *draft) add(value *yaml.Node) error {
	at, indent := d.list.key.Line, d.list.key.Column+1
	if n := len(d.list.value.Content); n > 0 {
		start, end := d.extent(n - 1)
		at, indent = end, indentOf(d.lines[start])
	} else {
		d.setValue("")
	}
	return d.replace(at, at, strings.Repeat(" ", indent), value)
}

func (d *draft) remove(i int) {
	start, end := d.extent(i)
	d.lines = slices.Delete(d.lines, start, end)
	if len(d.list.value.Content) == 1 {
		d.setValue(" []")
	}
}

// set gives a key of an item a value, or with nil its default.
func (d *draft) set(i int, key string, value *yaml.Node) error {
	item := d.list.value.Content[i]
	if value == nil && lookup(item, "<<").key != nil {
		value = &yaml.Node{Kind: yaml.ScalarNode, Value: "null"} // or the merged one would hold
	}
	var pair []*yaml.Node
	if value != nil {
		pair = []*yaml.Node{scalarNode(key), value}
	}
	old := lookup(item, key)
	start, end := d.extent(i)
	if isFlow(item) {
		if at := slices.Index(item.Content, old.key); at >= 0 {
			item.Content = slices.Replace(item.Content, at, at+2, pair...)
		} else {
			item.Content = append(item.Content, pair...)
		}
		item.HeadComment, item.FootComment = "", "" // they lie outside its lines
		return d.replace(start, end, strings.Repeat(" ", indentOf(d.lines[start]))+"- ", item)
	}
	lead := strings.Repeat(" ", item.Content[0].Column-1)
	if start = end; old.key != nil {
		start, end = d.entryExtent(old.key, end)
		lead = d.lines[start][:len(lead)] // it may have the item's dash
	}
	if value == nil {
		if d.lines = slices.Delete(d.lines, start, end); strings.TrimSpace(lead) != "" {
			d.lines = slices.Insert(d.lines, start, strings.TrimRight(lead, " ")+"\n")
		}
		return nil
	}
	if old.key != nil {
		value.LineComment = old.value.LineComment
	}
	return d.replace(start, end, lead, &yaml.Node{Kind: yaml.MappingNode, Content: pair})
}

// entryExtent returns the range of lines of a key and its value, in an item that ends at limit.
func (d *draft) entryExtent(key *yaml.Node, limit int) (start, end int) {
	start, end = key.Line-1, key.Line
	for at := end; at < limit; at++ {
		switch text := strings.TrimSpace(d.lines[at]); {
		case text == "":
		case indentOf(d.lines[at]) >= key.Column, itemPattern.MatchString(d.lines[at]):
			end = at + 1
		case text[0] != '#':
			return start, end
		}
	}
	return start, end
}

// replace puts n in place of a range of lines. lead begins its first line, and indents the rest.
func (d *draft) replace(start, end int, lead string, n *yaml.Node) error {
	text, err := encode(n)
	if err != nil {
		return err
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines, lead = append(lines, lead+line), strings.Repeat(" ", len(lead))
	}
	d.lines = slices.Replace(d.lines, start, end, lines...)
	return nil
}

// setValue replaces what follows the key on its line, short of any comment.
func (d *draft) setValue(value string) {
	line := &d.lines[d.list.key.Line-1]
	*line = keyLinePattern.ReplaceAllString(*line, "${1}"+value+"${2}\n")
}

// extent returns the range of lines from an item's dash to the last one that is
// indented below it.
func (d *draft) extent(i int) (start, end int) {
	start = d.list.value.Content[i].Line - 1
	for start > 0 && !itemPattern.MatchString(d.lines[start]) {
		start--
	}
	end = start + 1
	for at := end; at < len(d.lines); at++ {
		switch text := strings.TrimSpace(d.lines[at]); {
		case text == "":
		case indentOf(d.lines[at]) > indentOf(d.lines[start]):
			end = at + 1
		case text[0] != '#':
			return start, end
		}
	}
	return start, end
}

func (d *draft) text() []byte { return []byte(strings.Join(d.lines, "")) }

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func lookup(mapping *yaml.Node, key string) entry {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(pair) == 2 && strings.EqualFold(pair[0].Value, key) {
			return entry{pair[0], pair[1]}
		}
	}
	return entry{}
}

func encode(n *yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(n), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write the configuration: %w", err)
	}
	return text.Bytes(), nil
}
