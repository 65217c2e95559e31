package batch

import (
	"strings"

	"github.com/gridwright/gridwright/internal/words"
)

// lineBreaks puts an empty quotation after each line break in a quoted word.
// Batch systems read a script line by line with no regard for quotes: they
// refuse CRLF, and may take a line that starts with # for a directive.
var lineBreaks = strings.NewReplacer("\r", "\r''", "\n", "\n''")

// script returns a batch script that has the directives, each after the
// marker, and that becomes the command.
func script(marker string, directives, command []string) string {
	var b strings.Builder
	b.WriteString("#!/bin/sh\n")
	for _, d := range directives {
		b.WriteString(marker + " " + d + "\n")
	}
	b.WriteString("exec")
	for _, word := range command {
		b.WriteString(" " + lineBreaks.Replace(words.Quote(word)))
	}
	b.WriteString("\n")
	return b.String()
}
