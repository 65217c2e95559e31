package dag

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/internal/workflow"
)

const allNodes = "ALL_NODES"

// settings is what lines say of one node, or of all. Each part has its line, or 0 if it
// is not set, since the later of the two counts.
type settings struct {
	pre, post script
	retry     retry
	priority  priority
	// vars holds variables by their names in upper case.
	vars map[string]variable
}

type retry struct {
	line, times int
	unlessExit  *int
}

type priority struct{ line, value int }

// A reader takes in what follows a keyword.
type reader func(f *File, line int, rest string) error

// readers has the keywords that refer to nodes.
var readers = map[string]reader{
	"PARENT":   byWords((*File).readParent),
	"DONE":     byWords((*File).readDone),
	"SCRIPT":   byWords((*File).readScript),
	"RETRY":    byWords((*File).readRetry),
	"PRIORITY": byWords((*File).readPriority),
	"VARS":     (*File).readVars,
}

func byWords(read func(f *File, line int, words []string) error) reader {
	return func(f *File, line int, rest string) error {
		words, err := fields(rest)
		if err != nil {
			return err
		}
		return read(f, line, words)
	}
}

// parse reads the nodes first, since the other lines may come before them.
func (f *File) parse(text string) error {
	type statement struct {
		line          int
		keyword, rest string
	}
	// Growing these takes longer than filling them.
	size := min(strings.Count(text, "\n"), workflow.MaxSteps)
	later := make([]statement, 0, size)
	f.named, f.folded = make(map[string]*node, size/2), make(map[string]*node, size/2)
	for number, line := range lines(text) {
		if err := format.CheckText(f.name, number, line); err != nil {
			return err
		}
		typed, rest := cutWord(line)
		switch keyword := strings.ToUpper(typed); {
		case keyword == "JOB" || keyword == "NODE":
			if err := byWords((*File).readJob)(f, number, rest); err != nil {
				return f.errorf(number, "%s: %v", keyword, err)
			}
		case readers[keyword] == nil:
			return f.errorf(number, "%v", unsupported(keyword))
		default:
			later = append(later, statement{number, keyword, rest})
		}
	}
	for _, s := range later {
		if err := readers[s.keyword](f, s.line, s.rest); err != nil {
			return f.errorf(s.line, "%s: %v", s.keyword, err)
		}
	}
	if len(f.nodes) == 0 {
		return f.errorf(0, "the file has no nodes; add a line such as JOB A a.jt")
	}
	f.link()
	return nil
}

func unsupported(keyword string) error {
	known := append([]string{"JOB", "NODE"}, slices.Sorted(maps.Keys(readers))...)
	if nearest, ok := suggest.Nearest(keyword, known); ok && keyword != "DOT" { // that one is DAGMan's, and no slip
		return fmt.Errorf("%.60s is not supported; did you mean %s?", keyword, nearest)
	}
	return fmt.Errorf("%.60s is not supported; a line starts with one of %s", keyword, strings.Join(known, ", "))
}

func (f *File) readJob(line int, words []string) error {
	if len(words) < 2 || words[0] == "" || words[1] == "" {
		return errors.New("write JOB name template [DIR directory] [NOOP] [DONE]")
	}
	n := &node{name: words[0], path: words[1], index: len(f.nodes), line: line}
	upper := strings.ToUpper(n.name)
	switch {
	case n.name == "CHILD" || upper == allNodes:
		return fmt.Errorf("%s is a keyword; give the node another name", n.name)
	case f.named[n.name] != nil:
		return fmt.Errorf("line %d has a node %s too; give each its own name", f.named[n.name].line, n.name)
	case n.path == "{" || strings.HasPrefix(n.path, "@="):
		return errors.New("an inline submit description is not supported; name a job template")
	case len(f.nodes) == workflow.MaxSteps:
		return fmt.Errorf("there are more nodes than the limit of %d", workflow.MaxSteps)
	}
	f.nodes, f.named[n.name] = append(f.nodes, n), n
	if _, shared := f.folded[upper]; shared {
		f.folded[upper] = nil
	} else {
		f.folded[upper] = n
	}
	return n.readOptions(words[2:])
}

func (n *node) readOptions(words []string) error {
	for ; len(words) > 0; words = words[1:] {
		switch strings.ToUpper(words[0]) {
		case "DONE":
			n.done = true
		case "NOOP":
			n.noop = true
		case "DIR":
			if words = words[1:]; len(words) == 0 {
				return errors.New("DIR needs a directory")
			}
			n.dir = words[0]
		default:
			return fmt.Errorf("%.60s is not supported; only DIR, NOOP and DONE may follow the template, and a path with blanks needs quotes", words[0])
		}
	}
	return nil
}

// find returns the node of that name, or else the one that differs from it only in case.
func (f *File) find(name string) (*node, error) {
	if n := f.named[name]; n != nil {
		return n, nil
	}
	switch n, known := f.folded[strings.ToUpper(name)]; {
	case n != nil:
		return n, nil
	case known:
		return nil, fmt.Errorf("several nodes differ from %s only in case; spell it as its JOB line does", name)
	case strings.EqualFold(name, allNodes):
		return nil, errors.New("ALL_NODES works only with SCRIPT, VARS, RETRY and PRIORITY")
	case strings.Contains(name, ","):
		return nil, fmt.Errorf("there is no node %.60q; put blanks between names, and no commas", name)
	}
	if nearest, ok := suggest.Nearest(name, slices.Sorted(maps.Keys(f.named))); ok {
		return nil, fmt.Errorf("there is no node %.60q; did you mean %s?", name, nearest)
	}
	return nil, fmt.Errorf("there is no node %.60q; give it a JOB line", name)
}

func (f *File) findAll(names []string) (nodes []*node, err error) {
	nodes = make([]*node, len(names))
	for i, name := range names {
		if nodes[i], err = f.find(name); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (f *File) settingsOf(name string) (*settings, error) {
	if strings.EqualFold(name, allNodes) {
		return &f.all, nil
	}
	n, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return &n.settings, nil
}

func (f *File) readParent(line int, words []string) error {
	// A node may be called child, and is then spelled as on its JOB line.
	isKeyword := func(word string) bool { return strings.EqualFold(word, "CHILD") && f.named[word] == nil }
	at := slices.IndexFunc(words, isKeyword)
	if at < 1 || at == len(words)-1 || slices.ContainsFunc(words[at+1:], isKeyword) {
		return errors.New("write PARENT names CHILD names")
	}
	if total := len(f.edges) + at*(len(words)-at-1); total > workflow.MaxEdges {
		return fmt.Errorf("with this line there are %d dependencies, and the limit is %d; put one NOOP node between many parents and many children", total, workflow.MaxEdges)
	}
	nodes, err := f.findAll(slices.Delete(words, at, at+1))
	if err != nil {
		return err
	}
	for _, parent := range nodes[:at] {
		for _, child := range nodes[at:] {
			f.edges = append(f.edges, edge{parent, child, line})
		}
	}
	return nil
}

// link drops the edges that repeat an earlier one, and gives each node its own.
func (f *File) link() {
	seen := make(map[[2]int]bool, len(f.edges))
	f.edges = slices.DeleteFunc(f.edges, func(e edge) bool {
		pair := [2]int{e.parent.index, e.child.index}
		repeated := seen[pair]
		seen[pair] = true
		return repeated
	})
	for _, e := range f.edges {
		e.child.parents = append(e.child.parents, e)
	}
}

func (f *File) readDone(_ int, words []string) error {
	if len(words) != 1 {
		return errors.New("write DONE name")
	}
	n, err := f.find(words[0])
	if err == nil {
		n.done = true
	}
	return err
}

func (f *File) readRetry(line int, words []string) error {
	if len(words) != 2 && (len(words) != 4 || !strings.EqualFold(words[2], "UNLESS-EXIT")) {
		return errors.New("write RETRY name count [UNLESS-EXIT code]")
	}
	s, err := f.settingsOf(words[0])
	if err != nil {
		return err
	}
	s.retry = retry{line: line}
	if s.retry.times, err = integer(words[1]); err != nil {
		return err
	}
	if s.retry.times < 0 {
		return fmt.Errorf("the count %s is negative", words[1])
	}
	if len(words) == 4 {
		s.retry.unlessExit = new(int)
		*s.retry.unlessExit, err = integer(words[3])
	}
	return err
}

func (f *File) readPriority(line int, words []string) error {
	if len(words) != 2 {
		return errors.New("write PRIORITY name number")
	}
	s, err := f.settingsOf(words[0])
	if err != nil {
		return err
	}
	s.priority.line = line
	s.priority.value, err = integer(words[1])
	return err
}

func integer(word string) (int, error) {
	n, err := strconv.ParseInt(word, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a whole number of up to nine digits", word)
	}
	return int(n), nil
}

// inherit takes over what a later line says of all nodes, but for variables.
func (s *settings) inherit(all *settings) {
	if all.pre.line > s.pre.line {
		s.pre = all.pre
	}
	if all.post.line > s.post.line {
		s.post = all.post
	}
	if all.retry.line > s.retry.line {
		s.retry = all.retry
	}
	if all.priority.line > s.priority.line {
		s.priority = all.priority
	}
}
