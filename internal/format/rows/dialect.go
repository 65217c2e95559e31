package rows

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/format"
)

const separators = ",;\t"

var (
	// sepLine is how a file tells Excel its separator.
	sepLine    = regexp.MustCompile(`^(?i)"?sep=([^"\r\n\x{FFFD}])"?[,;\t ]*\r?\n`)
	quotedText = regexp.MustCompile(`"[^"]*"`)
)

// A dialect is how a table sets its values apart.
type dialect struct {
	separator rune
	// padded marks a table typed as "a, b", where the blanks after a separator
	// are layout and not data.
	padded bool
}

// detect finds the dialect from the header. It returns text with any sep= line
// emptied, so that the other lines keep their numbers.
func detect(name, text string, usual rune) (dialect, string, error) {
	var found []rune
	if m := sepLine.FindStringSubmatch(text); m != nil {
		found, text = []rune(m[1]), text[len(m[0])-1:]
	}
	header, line := headerLine(text)
	if found == nil {
		found = candidates(name, text, header, usual)
	}
	if len(found) > 1 {
		return dialect{}, "", format.Errorf(name, line, "either %q or %q may separate the columns; say which in a first line such as sep=%c",
			found[0], found[1], found[0])
	}
	sep := string(found[0])
	n := strings.Count(header, sep)
	padded := !isBlank(sep) && n > 0 && strings.Count(header, sep+" ") == n
	return dialect{separator: found[0], padded: padded}, text, nil
}

// headerLine returns the first line that holds a name, with quoted text masked.
func headerLine(text string) (header string, number int) {
	for line := range strings.Lines(text) {
		if number++; !isBlank(strings.Trim(line, separators+"\" \r\n")) {
			return quotedText.ReplaceAllString(line, "_"), number
		}
	}
	return "", 0
}

// candidates returns the separators, at least one, that the table may have.
func candidates(name, text, header string, usual rune) []rune {
	found := slices.DeleteFunc([]rune(separators), func(sep rune) bool { return !strings.ContainsRune(header, sep) })
	if len(found) == 0 || (usual == '\t' && slices.Contains(found, usual)) {
		return []rune{usual}
	}
	fitting := slices.DeleteFunc(slices.Clone(found), func(sep rune) bool { return !isRectangular(name, text, sep) })
	if len(fitting) == 0 {
		return found
	}
	return fitting
}

// isRectangular reports whether sep gives the first rows equal lengths.
func isRectangular(name, text string, sep rune) bool {
	const sample = 100
	records := newReader(name, text, dialect{separator: sep})
	header, _, _ := records.next()
	width := len(header)
	for range sample {
		record, _, err := records.next()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		if len(record) != width {
			return false
		}
	}
	return true
}
