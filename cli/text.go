package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gridwright/gridwright/client"
)

// Escape sequences, for terminals only.
const (
	clearScreen = "\x1b[H\x1b[2J"
	clearLine   = "\r\x1b[K"
)

// printable spells out the characters that would break a line or steer a
// terminal, the way Go source does.
func printable(text string) string {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// printableLines is printable for text that may have several lines.
func printableLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// oneLine joins the lines of a site's words.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// few lists names, and counts those that would make the list long.
func few(names []string) string {
	if len(names) <= maxListed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// moment gives an instant in local time, with the date unless that is today's.
func moment(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("2006-01-02 15:04")
}

// elapsed returns the length of a span that may not have begun or ended. It ends
// at the first of ends that is known, or else now.
func elapsed(start *time.Time, ends ...*time.Time) time.Duration {
	if start == nil {
		return 0
	}
	return max(0, cmp.Or(cmp.Or(ends...), new(time.Now())).Sub(*start))
}

// duration converts a number of seconds, up to some decades.
func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

// span gives a length of time to the second.
func span(d time.Duration) string { return client.Seconds(d.Round(time.Second).Seconds()).String() }

// optional gives what p points to, or nothing.
func optional[T any](p *T) string {
	if p == nil {
		return ""
	}
	return fmt.Sprint(*p)
}

// abridged cuts a name that would push a table's other columns out of sight.
func abridged(name string) string {
	const longest = 64
	if utf8.RuneCountInString(name) <= longest {
		return name
	}
	return fmt.Sprintf("%.*s...", longest-3, name)
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
