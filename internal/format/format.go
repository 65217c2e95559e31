// Package format owns what the readers of users' files share: turning a file
// into text, and saying where in it a mistake lies. Each format has a package
// below this one. For a job, start at package language, which picks among them.
package format

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Error is a mistake in a file that the user can correct.
type Error struct {
	File string
	// Line counts from 1. It is 0 for a mistake in the file as a whole.
	Line int
	// Cause says what is wrong and, after a semicolon, what to do.
	Cause string
}

// Errorf returns an [*Error] with a formatted cause.
func Errorf(file string, line int, cause string, args ...any) error {
	return &Error{File: file, Line: line, Cause: fmt.Sprintf(cause, args...)}
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// ReadText reads a file of at most limit mebibytes, in the encoding that its
// byte order mark names, if it has one. Lines of the result end in LF or CRLF.
// Bytes that are not text are left for [CheckText] to find.
func ReadText(name string, r io.Reader, limit int64) (string, error) {
	raw := &io.LimitedReader{R: r, N: limit<<20 + 1}
	text, err := io.ReadAll(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	switch {
	case err != nil:
		return "", fmt.Errorf("read %s: %w", name, err)
	case raw.N == 0:
		return "", Errorf(name, 0, "the file is larger than the limit of %d MiB", limit)
	case !bytes.ContainsRune(text, '\n'):
		// Excel's "CSV (Macintosh)" ends its lines in CR alone.
		return strings.ReplaceAll(string(text), "\r", "\n"), nil
	}
	return string(text), nil
}

// CheckText refuses text that could not reach a program unchanged. The text
// starts on the given line of the named file.
func CheckText(name string, line int, text string) error {
	for s := range strings.Lines(text) {
		switch {
		case !utf8.ValidString(s):
			return Errorf(name, line, "the line is not UTF-8; save the file as UTF-8 text")
		case strings.ContainsRune(s, 0):
			return Errorf(name, line, "the line holds a NUL; save the file as UTF-8 text")
		}
		line++
	}
	return nil
}
