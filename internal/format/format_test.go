package format_test

import (
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gridwright/gridwright/internal/format"
)

func TestReadText(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"empty", "", ""},
		{"UTF-8", "é\r\n", "é\r\n"},
		{"UTF-8 with a mark", "\xef\xbb\xbfé\n", "é\n"},
		{"UTF-16LE", "\xff\xfe\xe9\x00\n\x00", "é\n"},
		{"UTF-16BE", "\xfe\xff\x00\xe9\x00\n", "é\n"},
		{"Latin-1 is not mended", "\xe9\n", "\xe9\n"},
		{"nor is it after a mark", "\xef\xbb\xbf\xe9\n", "\xe9\n"},
		{"CR ends lines", "a\rb\r", "a\nb\n"},
		{"CR inside a line", "a\rb\n", "a\rb\n"},
		{"at the limit", strings.Repeat("a", 1<<20), strings.Repeat("a", 1<<20)},
	} {
		if got, err := format.ReadText("f", strings.NewReader(c.file), 1); err != nil || got != c.want {
			t.Errorf("%s: got %.20q, %v; want %.20q", c.name, got, err, c.want)
		}
	}
}

func TestReadTextFails(t *testing.T) {
	const want = "f: the file is larger than the limit of 1 MiB"
	if _, err := format.ReadText("f", rand.Reader, 1); err == nil || err.Error() != want {
		t.Errorf("an endless file: got %v, want %s", err, want)
	}
	if _, err := format.ReadText("f", iotest.ErrReader(io.ErrClosedPipe), 1); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read: got %v", err)
	}
}
