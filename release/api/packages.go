package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
)

// load reads the packages' types from the compiler's output, which is mostly cached.
func load(root string, patterns []string) ([]*types.Package, error) {
	listed, err := output(root, "go", append([]string{"list", "-export", "-f={{.ImportPath}} {{.Export}}"}, patterns...)...)
	if err != nil {
		return nil, err
	}
	compiled := map[string]string{}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var packages []*types.Package
	for _, line := range listed {
		path, file, _ := strings.Cut(line, " ")
		compiled[path] = file
		p, err := from.Import(path)
		if err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// A survey gathers the promises of public packages. It follows each type that they hand
// out, exported or not, into the module's internal packages.
type survey struct {
	public []*types.Package
	// aliases has what callers call a type whose own name they cannot use. That name may
	// therefore change.
	aliases  map[*types.TypeName]string
	seen     map[*types.TypeName]bool
	promises []string
}

func describePackages(public []*types.Package) []string {
	s := survey{public: public, aliases: map[*types.TypeName]string{}, seen: map[*types.TypeName]bool{}}
	var exported []types.Object
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				exported = append(exported, p.Scope().Lookup(name))
			}
		}
	}
	for _, o := range exported {
		_, isType := o.(*types.TypeName)
		if t, ok := types.Unalias(o.Type()).(*types.Named); isType && ok && s.hidden(t.Obj()) && s.aliases[t.Obj()] == "" {
			s.aliases[t.Obj()] = qualified(o)
		}
	}
	for _, o := range exported {
		s.object(o)
	}
	return s.promises
}

func qualified(o types.Object) string {
	if o.Pkg() == nil {
		return o.Name()
	}
	return o.Pkg().Name() + "." + o.Name()
}

// ours reports whether a change to this module could change the type.
func (s *survey) ours(t *types.TypeName) bool {
	return t.Pkg() != nil && (slices.Contains(s.public, t.Pkg()) || strings.Contains(t.Pkg().Path(), "/internal/"))
}

// hidden reports whether the type is ours, but under a name that callers cannot write.
func (s *survey) hidden(t *types.TypeName) bool {
	return s.ours(t) && (!t.Exported() || !slices.Contains(s.public, t.Pkg()))
}

func (s *survey) promise(format string, args ...any) {
	s.promises = append(s.promises, fmt.Sprintf(format, args...))
}

func (s *survey) object(o types.Object) {
	name, kind := qualified(o), s.spell(o.Type())
	switch o := o.(type) {
	case *types.Const:
		s.promise("%s const %s = %s", name, kind, o.Val().ExactString())
	case *types.Var:
		s.promise("%s var %s", name, kind)
	case *types.Func:
		s.promise("%s %s", name, kind)
	case *types.TypeName:
		if o.IsAlias() && kind != name {
			s.promise("%s type = %s", name, kind)
		}
	}
}

// named describes a type of ours, the first time that it is met.
func (s *survey) named(name string, t *types.Named) {
	if !s.ours(t.Obj()) || s.seen[t.Obj()] {
		return
	}
	s.seen[t.Obj()] = true
	kind := "struct"
	if fields, ok := t.Underlying().(*types.Struct); ok {
		s.fields(name, fields)
		if types.Comparable(t) {
			s.promise("%s is comparable", name)
		}
	} else {
		kind = s.spell(t.Underlying())
	}
	s.promise("%s type%s %s", name, s.constraints(t.TypeParams()), kind)

	onValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m.Obj().Exported() {
			receiver := "pointer"
			if onValue.Lookup(nil, m.Obj().Name()) != nil {
				receiver = "value"
			}
			s.promise("%s.%s %s method %s", name, m.Obj().Name(), receiver, s.spell(m.Type()))
		}
	}
}

func (s *survey) fields(owner string, t *types.Struct) {
	for i := range t.NumFields() {
		f := t.Field(i)
		if f.Exported() {
			s.promise("%s.%s %s", owner, f.Name(), s.field(f, t.Tag(i)))
		} else if f.Embedded() {
			// Its own fields are the owner's, in Go and in JSON.
			inner := f.Type()
			if p, ok := inner.(*types.Pointer); ok {
				inner = p.Elem()
			}
			if promoted, ok := inner.Underlying().(*types.Struct); ok && promoted != t {
				s.fields(owner, promoted)
			}
		}
	}
}

func (s *survey) field(f *types.Var, tag string) string {
	text := "field " + s.spell(f.Type())
	if f.Embedded() {
		text = "embedded " + text
	}
	if json, ok := reflect.StructTag(tag).Lookup("json"); ok {
		text += fmt.Sprintf(" json:%q", json)
	}
	return text
}

// spell writes a type as a caller meets it: through aliases, and with no names of parameters.
func (s *survey) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name, ok := s.aliases[t.Obj()]
		if !ok {
			name = qualified(t.Obj())
		}
		s.named(name, t.Origin())
		return name + bracketed(each(t.TypeArgs().Len(), func(i int) string { return s.spell(t.TypeArgs().At(i)) }))
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", s.spell(t.Key()), s.spell(t.Elem()))
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + s.spell(t.Elem())
	case *types.Signature:
		return s.signature(t)
	case *types.Struct:
		return "struct{" + each(t.NumFields(), func(i int) string { return t.Field(i).Name() + " " + s.field(t.Field(i), t.Tag(i)) }) + "}"
	case *types.Interface:
		// On one line, as a method more breaks those who implement it.
		if t.IsMethodSet() {
			return "interface{" + each(t.NumMethods(), func(i int) string { return t.Method(i).Name() + " " + s.spell(t.Method(i).Type()) }) + "}"
		}
	}
	return types.TypeString(types.Unalias(t), (*types.Package).Name)
}

func (s *survey) signature(t *types.Signature) string {
	in, out := t.Params(), t.Results()
	text := "func" + s.constraints(t.TypeParams()) + "(" + each(in.Len(), func(i int) string {
		if t.Variadic() && i == in.Len()-1 {
			return "..." + strings.TrimPrefix(s.spell(in.At(i).Type()), "[]")
		}
		return s.spell(in.At(i).Type())
	}) + ")"
	results := each(out.Len(), func(i int) string { return s.spell(out.At(i).Type()) })
	if out.Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace(text + " " + results)
}

func (s *survey) constraints(list *types.TypeParamList) string {
	return bracketed(each(list.Len(), func(i int) string { return list.At(i).String() + " " + s.spell(list.At(i).Constraint()) }))
}

// each lists n texts with commas.
func each(n int, text func(i int) string) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = text(i)
	}
	return strings.Join(texts, ", ")
}

func bracketed(list string) string {
	if list == "" {
		return ""
	}
	return "[" + list + "]"
}
