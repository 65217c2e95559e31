package submit

import (
	"fmt"
	"strings"
)

// Split cuts text into words at blanks. Quotes and backslashes work as in a shell;
// nothing is expanded, so ${TASK_ID}, * and > are plain text.
func Split(text string) ([]string, error) {
	var (
		words  []string
		word   strings.Builder
		inWord bool
		quote  byte // the quote that is open, or 0
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && escapes(quote, text[i+1]):
			if i++; text[i] != '\n' {
				word.WriteByte(text[i])
				inWord = true
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, inWord = c, true
		case quote != 0 || strings.IndexByte(" \t\r\n", c) < 0:
			word.WriteByte(c)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is not closed; a backslash makes the next character plain text", quote)
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}

// escapes reports whether a backslash before c, inside the given quote, is an escape.
func escapes(quote, c byte) bool {
	return quote == 0 || quote == '"' && strings.IndexByte("\"\\$`\n", c) >= 0
}
