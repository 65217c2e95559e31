package dag

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode"
)

// lines yields each statement with the number of its first line. A backslash at the end
// of a line continues it.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var begun []string
		number, first := 0, 0
		for line := range strings.Lines(text) {
			number++
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
				continue
			}
			if len(begun) == 0 {
				first = number
			}
			line, continues := strings.CutSuffix(line, `\`)
			if begun = append(begun, line); continues {
				continue
			}
			if line, begun = strings.TrimSpace(strings.Join(begun, " ")), begun[:0]; line != "" && !yield(first, line) {
				return
			}
		}
		if line := strings.TrimSpace(strings.Join(begun, " ")); line != "" {
			yield(first, line)
		}
	}
}

// cutWord returns the first word of text, and the rest from its next word on.
func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], trimLeft(text[end:])
}

func trimLeft(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

// fields splits text into words, up to one that starts with #. Quotes around a whole
// word let it hold blanks.
func fields(text string) (words []string, err error) {
	for text != "" && text[0] != '#' {
		word, rest := cutWord(text)
		if quote := text[:1]; quote == `"` || quote == "'" {
			var closed bool
			if word, rest, closed = strings.Cut(text[1:], quote); !closed {
				return nil, fmt.Errorf("the quote in %.60s is not closed", text)
			}
			if rest != "" && trimLeft(rest) == rest {
				return nil, errors.New("text follows a closing quote; put the quotes around the whole word")
			}
		}
		words, text = append(words, word), trimLeft(rest)
	}
	return words, nil
}
