package dag

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Resume gives each step its digest, and adds to the plan's UpToDate the nodes that a run
// may skip, which it counts. Those have succeeded with the digest that succeeded holds
// for their name, and follow no node that is to run.
//
// stamp returns text that changes with the content of a file or a directory, or "" if
// there is none.
func (f *File) Resume(succeeded map[string]string, stamp func(path string) string) (skipped int) {
	s := stamper{stamp, map[source]string{}, map[*template]string{}}
	runs := make([]bool, len(f.nodes))
	for _, n := range f.order {
		if n.done {
			continue
		}
		n.step.Digest = s.digest(n)
		runs[n.index] = !unchanged(succeeded[n.name], n.step.Digest) ||
			slices.ContainsFunc(n.parents, func(e edge) bool { return runs[e.parent.index] })
		if !runs[n.index] {
			f.skip(n)
			skipped++
		}
	}
	return skipped
}

// A digest has a part for the node itself, and then one for each of its sources.
const separator = "."

// unchanged compares two digests. A source that was not there at the start of the earlier
// run does not count: if the node needed it, something in that run made it.
func unchanged(before, now string) bool {
	return before != "" && slices.EqualFunc(strings.Split(before, separator), strings.Split(now, separator),
		func(before, now string) bool { return before == "" || before == now })
}

// A stamper reads each source once.
type stamper struct {
	stamp     func(path string) string
	sources   map[source]string
	templates map[*template]string
}

func (s stamper) digest(n *node) string {
	if t := n.template; t != nil && s.templates[t] == "" {
		text, _ := json.Marshal(t.file.Template) // plain data cannot fail
		s.templates[t] = hash(string(text))
	}
	values := make([]string, 0, 2*len(n.step.Vars))
	for _, v := range n.step.Vars {
		values = append(values, v.Name, v.Value)
	}
	parts := []string{hash(s.templates[n.template], n.step.Home, hash(values...), hash(n.step.Pre...), hash(n.step.Post...))}
	for _, from := range n.sources {
		if _, known := s.sources[from]; !known {
			s.sources[from] = s.read(from)
		}
		parts = append(parts, s.sources[from])
	}
	return strings.Join(parts, separator)
}

func (s stamper) read(from source) string {
	paths := []string{from.path}
	if from.glob {
		paths, _ = doublestar.FilepathGlob(from.path) // a bad pattern matches nothing
	}
	var stamps []string
	for _, path := range paths {
		if stamp := s.stamp(path); stamp != "" {
			stamps = append(stamps, path, stamp)
		}
	}
	return hash(stamps...)
}

// hash returns a short name for a list of texts, which is empty if the list is.
func hash(texts ...string) string {
	if len(texts) == 0 {
		return ""
	}
	const kept = 9
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:kept])
}
