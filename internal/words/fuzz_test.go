package words_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
)

func addSeeds(f *testing.F) {
	f.Helper()
	for _, seed := range []string{
		`a "b ${v}" '${v}' \${v}`, `${U:-${v}} $((1+${TASK_ID})) {a,b};#`, `${U%"${v}"} [a-z] $@ "$*"`,
		`x${v}y "${U-'${v}' z}" ${U:+a} $U`, "$(a 'b' | c) `d`",
	} {
		f.Add(seed)
	}
}

func FuzzCheck(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, err := range []error{words.Check(text), words.CheckValue(text)} {
			if err != nil && !strings.Contains(err.Error(), "; ") {
				t.Errorf("%q does not say what to do", err)
			}
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\uFDD0") {
			return
		}
		if err := words.Check(words.Quote(text)); err != nil {
			t.Errorf("quoted, the text is refused: %v", err)
		}
	})
}

func FuzzSplit(f *testing.F) {
	addSeeds(f)
	const plain, awkward = "\uE000", ` a  'b' "c" * $U ${v} \`
	dir := f.TempDir()
	scope := func(value string) words.Scope {
		return words.Scope{Dir: dir, Data: job.Variables{Columns: []string{"v"}, Row: []string{value}}.Lookup}
	}
	// Should a command get past the filter, a context that has ended keeps it from starting.
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	f.Fuzz(func(t *testing.T, text string) {
		switch {
		case strings.ContainsAny(strings.ReplaceAll(text, "$((", ""), "(`"):
			t.Skip("perhaps a command substitution")
		case strings.ContainsAny(text, "/~") && strings.ContainsAny(text, "*?["):
			t.Skip("a glob that may leave the directory")
		}
		args, err := words.Split(ctx, text, scope(plain))
		value, _ := words.Expand(ctx, text, scope(plain))
		if err != nil || !utf8.ValidString(text) {
			return
		}
		if strings.Contains(strings.Join(args, "")+value, "\uFDD0") {
			t.Errorf("a marker is left in %q or %q", args, value)
		}
		// Patterns, lengths and assignments rightly depend on the value.
		if strings.ContainsAny(text, "%#="+plain) || strings.Contains(text, "RANDOM") || strings.Contains(text, "GW_DATA") {
			return
		}
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], plain, awkward)
		}
		if got, err := words.Split(ctx, text, scope(awkward)); err != nil || !slices.Equal(got, args) {
			t.Errorf("the value did not stay data: got %q, %v; want %q", got, err, args)
		}
	})
}
