package cli

import (
	"strings"
	"unicode"

	"github.com/gridwright/gridwright/internal/words"
)

// shellWord quotes text only if it would not be one word as it is. It is for a reader, who
// is better served by fewer quotes than [words.Quote] puts.
func shellWord(text string) string {
	if isPlain(text) {
		return text
	}
	return words.Quote(text)
}

// isPlain reports whether a shell takes an argument as it is.
func isPlain(word string) bool {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("./_-+,=@", r)
	}
	return word != "" && !strings.ContainsFunc(word, special)
}

// commandLine writes a command for the user to type.
func commandLine(command ...string) string {
	quoted := make([]string, len(command))
	for i, word := range command {
		quoted[i] = words.Quote(word)
	}
	return strings.Join(quoted, " ")
}
