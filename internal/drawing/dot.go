package drawing

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// DOT returns the graph in Graphviz's language. No two nodes may have one name.
func (g *Graph) DOT() string {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph %s {\n  node [shape=box, style=\"rounded,filled\"];\n", quote(visible(g.Title)))
	for _, n := range g.Nodes {
		lines := n.lines()
		for i, line := range lines {
			lines[i] = labelEscaper.Replace(line)
		}
		fmt.Fprintf(&out, "  %s [label=\"%s\", fillcolor=%q];\n", quote(n.Name), strings.Join(lines, `\n`), fills[n.Tone])
	}
	for _, n := range g.Nodes {
		for _, parent := range n.Parents {
			fmt.Fprintf(&out, "  %s -> %s;\n", quote(g.Nodes[parent].Name), quote(n.Name))
		}
	}
	out.WriteString("}\n")
	return out.String()
}

var (
	idEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	// Graphviz reads entities in a label.
	labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

	bareID   = regexp.MustCompile(`^([A-Za-z_]\w*|\d+)$`)
	keywords = []string{"node", "edge", "graph", "digraph", "subgraph", "strict"}
)

func quote(name string) string { return `"` + idEscaper.Replace(name) + `"` }

// ID returns a name as DOT has it, with quotes only where it needs them.
func ID(name string) string {
	if bareID.MatchString(name) && !slices.Contains(keywords, strings.ToLower(name)) {
		return name
	}
	return quote(name)
}
