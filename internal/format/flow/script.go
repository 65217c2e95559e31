package flow

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/internal/words"
)

// A script is what shows of a step's command without running it.
type script struct {
	// read holds the variables that it reads, and assigned those that it sets itself.
	read     []string
	assigned map[string]bool
	// commands holds the words of each command. One that is not plain text is empty.
	commands [][]string
}

func parseScript(text string, bound []string) (script, error) {
	s := script{assigned: map[string]bool{}}
	// This also finds a ${name} between single quotes, and one that is no shell variable.
	job.Substitute(text, func(name string) (string, bool) {
		s.read = append(s.read, name)
		return "", false
	})
	if err := words.CheckScript(text, bound); err != nil {
		return s, err
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return s, err
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			if n.Name != nil {
				s.assigned[n.Name.Value] = true
			}
		case *syntax.ParamExp:
			if n.Param != nil && n.Exp == nil { // ${name:-default} expects to find nothing
				s.read = append(s.read, n.Param.Value)
			}
		case *syntax.WordIter:
			s.assigned[n.Name.Value] = true
		case *syntax.CallExpr:
			s.addCommand(n.Args)
		}
		return true
	})
	return s, nil
}

func (s *script) addCommand(args []*syntax.Word) {
	if len(args) == 0 {
		return
	}
	command := make([]string, len(args))
	for i, arg := range args {
		if command[i] = plainText(arg.Parts); command[0] == "read" || command[0] == "getopts" {
			s.assigned[command[i]] = true
		}
	}
	s.commands = append(s.commands, command)
}

// plainText returns a word less its quotes, or nothing if a part of it expands.
func plainText(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		var piece string
		switch part := part.(type) {
		case *syntax.Lit:
			piece = part.Value
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = plainText(part.Parts)
		}
		if piece == "" {
			return ""
		}
		text += piece
	}
	return text
}

// readScripts looks into each command for the programs that it needs, and for names
// that would stand for nothing.
func (r *reader) readScripts() error {
	sources, outputs := map[string]bool{}, map[string]bool{}
	for _, l := range r.Plan.Lists {
		sources[l.Name] = true
	}
	for _, s := range r.Plan.Steps {
		sources[s.Name] = true
		for _, out := range s.Out {
			outputs[filepath.Clean(out.Path)] = true
		}
	}
	for i := range r.Plan.Steps {
		s := &r.Plan.Steps[i]
		parsed, err := parseScript(s.Run, boundNames(s))
		// A name such as ${sample.reads} is bad syntax too, but there is more to say of it.
		if err = cmp.Or(r.checkNames(s, parsed, sources), err); err != nil {
			return format.Errorf(r.name, r.line(s.Name, "run"), "step %s, run: %v", s.Name, err)
		}
		r.findPrograms(s, parsed, outputs)
	}
	return nil
}

// boundNames returns the names that have a value in a step's script.
func boundNames(s *job.Step) []string {
	names := []string{"item"}
	for _, p := range s.In {
		names = append(names, p.Name)
	}
	for _, out := range s.Out {
		names = append(names, out.Name)
	}
	return names
}

func (r *reader) checkNames(s *job.Step, parsed script, sources map[string]bool) error {
	bound, settled := boundNames(s), parsed.assigned
	for _, name := range bound {
		settled[name] = true
	}
	for _, v := range s.Template.Environment {
		settled[v.Name] = true
	}
	for _, name := range parsed.read {
		if settled[name] {
			continue
		}
		if err := r.checkUnbound(s, name, bound, sources); err != nil {
			return err
		}
		settled[name] = true
	}
	return nil
}

// checkUnbound judges a ${name} that is left to the shell.
func (r *reader) checkUnbound(s *job.Step, name string, bound []string, sources map[string]bool) error {
	from, field, _ := strings.Cut(name, ".")
	if _, inherited := os.LookupEnv(name); inherited && !sources[name] || !job.IsVariableName(from) {
		return nil
	}
	if i := slices.IndexFunc(s.In, func(p job.Port) bool { return p.From == from && (field == "" || p.Field == field) }); i >= 0 {
		return fmt.Errorf("${%s} stands for nothing; in this step it is called ${%s}", name, s.In[i].Name)
	}
	if sources[from] {
		return fmt.Errorf("${%s} stands for nothing, as the step does not take it; add %s: %[1]s to in, and write ${%[2]s}", name, cmp.Or(field, from))
	}
	if _, builtin := (job.Variables{}).Builtin(name); builtin || field != "" {
		return nil
	}
	if nearest, ok := suggest.Nearest(name, bound); ok {
		r.warnf(r.line(s.Name, "run"), "step %s has no input or output ${%s}; did you mean ${%s}?", s.Name, name, nearest)
	} else if name == strings.ToLower(name) {
		r.warnf(r.line(s.Name, "run"), "step %s has no input or output ${%s}, so it is left to the shell", s.Name, name)
	}
	return nil
}

// findPrograms adds the workflow's own programs to what a step uses, and warns of other
// files that its command names and its job would lack.
func (r *reader) findPrograms(s *job.Step, parsed script, outputs map[string]bool) {
	settled := map[string]bool{}
	for _, f := range s.Uses {
		settled[f.Target] = true
	}
	for i, command := range parsed.commands {
		for j, word := range command {
			path := filepath.Clean(word)
			if word == "" || !filepath.IsLocal(path) || covered(path, settled) || covered(path, outputs) {
				continue
			}
			program := j == 0 && strings.Contains(word, "/")
			switch info, err := os.Stat(r.abs(path)); {
			case err != nil && program && i == 0:
				r.warnf(r.line(s.Name, "run"), "step %s runs %s, which does not exist", s.Name, word)
			case err != nil || !info.Mode().IsRegular():
				continue
			case program || strings.HasPrefix(word, "./") && info.Mode()&0o100 != 0:
				s.Uses = append(s.Uses, job.Transfer{Source: path, Target: path})
			case j > 0 && !s.Template.InPlace() && !r.takesFile(s, path):
				r.warnf(r.line(s.Name, "run"), "step %s names %s, which its job will not have; add uses: [%[2]s]", s.Name, word)
			default:
				continue
			}
			settled[path] = true
		}
	}
}

// covered reports whether a path, or a directory above it, is in the set.
func covered(path string, set map[string]bool) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if set[path] {
			return true
		}
	}
	return false
}

// takesFile reports whether one of a step's inputs may bring a file to its job.
func (r *reader) takesFile(s *job.Step, path string) bool {
	brings := func(c job.Column) bool {
		return c.Files && slices.ContainsFunc(c.Values, func(v string) bool { return v == path || strings.HasPrefix(path, v+"/") })
	}
	return slices.ContainsFunc(r.Plan.Lists, func(l job.List) bool {
		return slices.ContainsFunc(s.In, func(p job.Port) bool { return p.From == l.Name }) && slices.ContainsFunc(l.Columns, brings)
	})
}
