package jt_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/format/jt"
)

func FuzzParse(f *testing.F) {
	everyKey, err := os.ReadFile("testdata/every-key.jt")
	if err != nil {
		f.Fatal(err)
	}
	for line := range strings.Lines(string(everyKey)) {
		f.Add("EXECUTABLE = a\n" + line)
	}
	f.Add("ENVIRONMENT = A=\"$B\", C=d # e\nINPUT_FILES = 'a b' c\nARGUMENTS = \"${x}\" $(y)\nNAME = a #")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := jt.Parse("x.jt", strings.NewReader(text))
		if err != nil {
			lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r")
			if e, ok := errors.AsType[*format.Error](err); !ok || e.Line < 1 || e.Line > lines {
				t.Fatalf("%v names no line of the file", err)
			}
			return
		}
		if err := got.Template.Validate(); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%q is more than one line", err)
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\uFEFF") {
			return
		}
		windows := parse(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
		if diff := cmp.Diff(got, windows, cmpopts.IgnoreUnexported(jt.File{})); diff != "" {
			t.Errorf("a BOM and CRLF change the template:\n%s", diff)
		}
	})
}
