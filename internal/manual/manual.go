// Package manual reads the project's Markdown, so that tests can hold it to the
// product: its links, its blocks of code, and the commands in those with the output
// that they are shown to give. It is no part of gw.
//
// This package's tests check links and load files, those of cli parse every command
// line, and those of e2e run the README and the tutorial.
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A Place is a line of a page.
type Place struct {
	Path string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.Path, p.Line) }

// A Page is one Markdown file.
type Page struct {
	// Path starts at the root of the repository.
	Path string
	// Anchors name the headings, as GitHub does.
	Anchors []string
	Links   []Link
	Spans   []Span
	Blocks  []Block
}

// A Link is a link or a picture.
type Link struct {
	Place
	Target string
	// Code is the link's text, if that is one span of code.
	Code string
}

// A Span is code within a line of text.
type Span struct {
	Place
	Text string
}

// A Block is fenced code. Its place is that of its first line.
type Block struct {
	Place
	// Kind is what follows the opening fence, such as "sh" or "yaml workflow".
	Kind string
	Text string
}

// Pages reads the whole manual from the root of the repository.
func Pages(root fs.FS) ([]Page, error) {
	var pages []Page
	for _, pattern := range []string{"README.md", "*/README.md", "docs/*.md"} {
		paths, err := fs.Glob(root, pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			page, err := Read(root, path)
			if err != nil {
				return nil, err
			}
			pages = append(pages, page)
		}
	}
	if len(pages) == 0 {
		return nil, fmt.Errorf("find the manual: %w", fs.ErrNotExist)
	}
	return pages, nil
}

// Read reads one page.
func Read(root fs.FS, path string) (Page, error) {
	source, err := fs.ReadFile(root, path)
	if err != nil {
		return Page{}, err
	}
	r := reader{Page{Path: path}, source}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			r.take(n)
		}
		return ast.WalkContinue, nil
	})
	return r.Page, err
}

// A reader fills a Page.
type reader struct {
	Page
	source []byte
}

func (r *reader) take(node ast.Node) {
	switch n := node.(type) {
	case *ast.Heading:
		r.Anchors = append(r.Anchors, anchor(r.text(n), r.Anchors))
	case *ast.Image:
		r.Links = append(r.Links, Link{Place: r.place(n.Pos()), Target: string(n.Destination)})
	case *ast.Link:
		link := Link{Place: r.place(n.Pos()), Target: string(n.Destination)}
		if n.ChildCount() == 1 && n.FirstChild().Kind() == ast.KindCodeSpan {
			link.Code = r.text(n)
		}
		r.Links = append(r.Links, link)
	case *ast.CodeSpan:
		r.Spans = append(r.Spans, Span{r.place(n.Pos()), r.text(n)})
	case *ast.FencedCodeBlock:
		block := Block{Place: r.place(n.Pos()), Text: string(n.Lines().Value(r.source))}
		block.Line++
		if n.Info != nil {
			block.Kind = string(n.Info.Value(r.source))
		}
		r.Blocks = append(r.Blocks, block)
	}
}

func (r *reader) place(offset int) Place {
	return Place{r.Path, 1 + bytes.Count(r.source[:max(offset, 0)], []byte("\n"))}
}

// text returns the words under a node, with no markup.
func (r *reader) text(node ast.Node) string {
	if n, ok := node.(*ast.Text); ok {
		return string(n.Value(r.source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(r.text(child))
	}
	return all.String()
}

// anchor names a heading that comes after those with the names taken.
func anchor(heading string, taken []string) string {
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	name := plain
	for n := 1; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%s-%d", plain, n)
	}
	return name
}
