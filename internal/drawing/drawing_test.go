package drawing

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

var awkward = Graph{Title: "a<b", Nodes: []Node{
	{Name: `say "hi"\`, Notes: []string{"2 tasks"}, Tone: Failed},
	{Name: "</text>&amp;", Notes: []string{"bell\a"}, Parents: []int{0}},
}}

func TestDOTKeepsNamesText(t *testing.T) {
	const want = `digraph "a<b" {
  node [shape=box, style="rounded,filled"];
  "say \"hi\"\\" [label="say \"hi\"\\\n2 tasks", fillcolor="#f4a6a0"];
  "</text>&amp;" [label="</text>&amp;amp;\nbell�", fillcolor="#ffffff"];
  "say \"hi\"\\" -> "</text>&amp;";
}
`
	if diff := cmp.Diff(want, awkward.DOT()); diff != "" {
		t.Error(diff)
	}
}

func TestID(t *testing.T) {
	for name, want := range map[string]string{"A_1": "A_1", "12": "12", "1A": `"1A"`, "A-B": `"A-B"`, "NODE": `"NODE"`, `A"`: `"A\""`} {
		if got := ID(name); got != want {
			t.Errorf("ID(%q) = %s, want %s", name, got, want)
		}
	}
}

func TestSVGKeepsNamesText(t *testing.T) {
	text, err := awkward.SVG()
	if err != nil {
		t.Fatal(err)
	}
	var picture struct {
		Title string   `xml:"title"`
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(text), &picture); err != nil {
		t.Fatal(err)
	}
	want := []string{`say "hi"\`, "2 tasks", "</text>&amp;", "bell�"}
	if picture.Title != awkward.Title || !slices.Equal(picture.Texts, want) {
		t.Errorf("the picture says %q", picture)
	}
}

func TestSVGLimits(t *testing.T) {
	wide := Graph{Nodes: make([]Node, maxNodes+1)}
	deep := Graph{Nodes: make([]Node, 500)}
	for i := 1; i < len(deep.Nodes); i++ {
		deep.Nodes[i].Parents = []int{0, i - 1}
	}
	for want, g := range map[string]Graph{"limit of 2000": wide, "more than 100000 rows": deep} {
		if _, err := g.SVG(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLayoutPointsDownAndOverlapsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &Graph{Nodes: make([]Node, rapid.IntRange(0, 30).Draw(t, "nodes"))}
		for i := range g.Nodes {
			g.Nodes[i].Name = strings.Repeat("n", rapid.IntRange(1, 20).Draw(t, "length"))
			if i > 0 {
				g.Nodes[i].Parents = rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 0, 3, rapid.ID).Draw(t, fmt.Sprint("parents of ", i))
			}
		}
		l, err := newLayout(g)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range l.edges {
			for i, s := range path[1:] {
				if s.row != path[i].row+1 {
					t.Fatalf("an edge goes from row %d to row %d", path[i].row, s.row)
				}
			}
		}
		for _, row := range l.rows {
			end := 0.0
			for _, s := range row {
				if s.x-s.width/2 <= end || s.x+s.width/2 >= l.width {
					t.Fatalf("a box of width %g at %g overlaps %g or leaves %g", s.width, s.x, end, l.width)
				}
				end = s.x + s.width/2
			}
		}
	})
}
