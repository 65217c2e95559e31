package main

import (
	"fmt"
	"strings"
	"unicode"
)

// A page is a manual page in the macros of man(7).
type page struct{ strings.Builder }

// macro writes a line whose text is already escaped.
func (p *page) macro(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *page) section(title string) { p.macro(".SH %s", title) }

// text writes paragraphs, which empty lines part. One that is indented keeps its lines.
func (p *page) text(text string) {
	for i, paragraph := range strings.Split(text, "\n\n") {
		if i > 0 {
			p.macro(".PP")
		}
		if strings.HasPrefix(paragraph, " ") {
			p.verbatim(paragraph)
		} else {
			p.lines(paragraph)
		}
	}
}

func (p *page) verbatim(text string) {
	p.macro(".EX")
	p.lines(text)
	p.macro(".EE")
}

func (p *page) lines(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, ".") {
			p.WriteString(`\&`) // or it would be a macro
		}
		p.macro("%s", escape(line))
	}
}

// item writes an entry of a list. The term is already escaped.
func (p *page) item(term, meaning string) {
	p.macro(".TP\n%s", term)
	p.lines(meaning)
}

func bold(text string) string      { return `\fB` + escape(text) + `\fR` }
func italic(text string) string    { return `\fI` + escape(text) + `\fR` }
func reference(page string) string { return bold(page) + "(1)" }

// typed has the characters that roff would obey, or set as others which a shell does not take for them.
var typed = map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '"': `\(dq`, '`': `\(ga`, '^': `\(ha`, '~': `\(ti`}

func escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case typed[r] != "":
			b.WriteString(typed[r])
		case r > unicode.MaxASCII:
			fmt.Fprintf(&b, `\[u%04X]`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
