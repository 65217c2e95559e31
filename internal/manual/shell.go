package manual

import (
	"io"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for what only running a script could tell. It passes for a
// number, an ID and a file's name alike.
const unknown = "1"

// Calls returns the words of each simple command in a script, also of those in
// pipes and substitutions. It runs nothing: each variable and substitution is "1".
func Calls(script string) ([][]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return ""
			}
			return unknown
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, unknown)
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}
	var calls [][]string
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words, err := expand.Fields(config, call.Args...)
		if err != nil {
			return nil, err
		}
		if len(words) > 0 {
			calls = append(calls, words)
		}
	}
	return calls, nil
}

// unfinished reports whether a command needs more lines. One with a mistake takes all
// that follow, and so still has it.
func unfinished(command string) bool {
	_, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	return err != nil || strings.HasSuffix(command, "\\\n")
}
