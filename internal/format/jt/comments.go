package jt

import "strings"

// The rules for a comment after a value. The less a # could mean in a key's
// value, the more readily it starts one.

// noComment keeps every #.
func noComment(value string) string { return value }

// cutLoneComment cuts at a # that is a word by itself, and so spares "run #3".
func cutLoneComment(value string) string {
	return cutAtWord(value, func(rest string) bool { return rest == "#" || isBlank(rest[1]) })
}

// cutComment cuts at a # that starts a word, and so spares "a#b".
func cutComment(value string) string {
	return cutAtWord(value, func(string) bool { return true })
}

// cutAtHash cuts at any #.
func cutAtHash(value string) string {
	value, _, _ = strings.Cut(value, "#")
	return value
}

// cutAtWord cuts value at the first # that starts a word outside quotes, and
// from which on the text satisfies isComment.
func cutAtWord(value string, isComment func(rest string) bool) string {
	for i := 0; i < len(value); i++ {
		c, startsWord := value[i], i == 0 || isBlank(value[i-1])
		switch {
		case c == '#' && startsWord && isComment(value[i:]):
			return value[:i]
		case c == '"', c == '\'' && (startsWord || value[i-1] == ','):
			// A quote that is never closed skips nothing.
			i += 1 + strings.IndexByte(value[i+1:], c)
		}
	}
	return value
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
