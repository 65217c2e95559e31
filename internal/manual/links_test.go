package manual

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range wholeManual(t) {
		for _, err := range deadEnds(page) {
			t.Error(err)
		}
	}
}

func TestDeadEndsAreFound(t *testing.T) {
	for text, want := range map[string]int{
		"[a](sites.md#ssh-hosts) [b](https://example.org) [`Read`](../internal/manual/manual.go) `cli/*.go` `and/or`": 0,
		"[a](nowhere.md)":           1,
		"![a](nowhere.png)":         1,
		"[a](sites.md#nowhere)":     1,
		"[a](#nowhere)":             1,
		"[`nowhere`](../cli/ps.go)": 1,
		"`cli/nowhere.go`":          1,
	} {
		if got := deadEnds(pageOf(t, text)); len(got) != want {
			t.Errorf("%s: got %v, want %d", text, got, want)
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := wholeManual(t)
	for _, page := range pages[1:] {
		if path.Dir(page.Path) == "docs" && !slices.ContainsFunc(pages[0].Links, func(l Link) bool { return l.Target == page.Path }) {
			t.Errorf("%s has no link to %s", pages[0].Path, page.Path)
		}
	}
}

// Messages, help and comments send their readers to the manual too.
func TestCodeNamesPagesThatExist(t *testing.T) {
	mention := regexp.MustCompile(`\bdocs/[a-z-]+\.md(#[a-z0-9-]+)?`)
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" || name == "internal/manual":
			return fs.SkipDir
		case path.Ext(name) != ".go" && path.Ext(name) != ".h":
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		for _, target := range mention.FindAllString(string(text), -1) {
			if err := follow(Page{}, Link{Target: target}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// deadEnds returns the links of a page that lead nowhere, and the source files
// that it names in vain.
func deadEnds(page Page) (errs []error) {
	for _, link := range page.Links {
		if err := follow(page, link); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", link.Place, err))
		}
	}
	for _, span := range page.Spans {
		if !sourcePath.MatchString(span.Text) {
			continue
		}
		if found, _ := fs.Glob(repository, path.Clean(span.Text)); found == nil {
			errs = append(errs, fmt.Errorf("%s: there is no %s", span.Place, span.Text))
		}
	}
	return errs
}

var sourcePath = regexp.MustCompile(`^(\.ci|bench|cli|client|cmd|config|contrib|docs|drmaa|e2e|examples|gwd|internal|mad|migration|release|scheduler)/[a-z0-9_./*-]*$`)

func follow(from Page, link Link) error {
	if strings.Contains(link.Target, "://") {
		return nil
	}
	file, anchor, _ := strings.Cut(link.Target, "#")
	to := from
	if file != "" {
		file = path.Join(path.Dir(from.Path), file)
		_, err := fs.Stat(repository, file)
		if err == nil && path.Ext(file) == ".go" {
			return declares(file, link.Code)
		}
		if err == nil && anchor != "" {
			to, err = Read(repository, file)
		}
		if err != nil {
			return err
		}
	}
	if anchor != "" && !slices.Contains(to.Anchors, anchor) {
		return fmt.Errorf("%s has no heading #%s", to.Path, anchor)
	}
	return nil
}

// declares checks that a file has the function, type or variable that a link to it
// is named for, as in Submit or Engine.Submit. Other text claims nothing.
func declares(file, code string) error {
	name := code[strings.LastIndex(code, ".")+1:]
	if !token.IsIdentifier(name) {
		return nil
	}
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		return err
	}
	tree, err := parser.ParseFile(token.NewFileSet(), file, text, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	for node := range ast.Preorder(tree) {
		var declared *ast.Ident
		switch n := node.(type) {
		case *ast.FuncDecl:
			declared = n.Name
		case *ast.TypeSpec:
			declared = n.Name
		case *ast.ValueSpec:
			declared = n.Names[0]
		}
		if declared != nil && declared.Name == name {
			return nil
		}
	}
	return errors.New(file + " does not declare " + name)
}
