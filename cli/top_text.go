package cli

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// A phrase is text in one style.
type phrase struct {
	text  string
	style style
}

// A styled is a line, or a part of one, that can be measured and cut before it is painted.
type styled []phrase

func plainly(text string) styled { return styled{{text: text}} }

func blanks(n int) phrase { return phrase{text: strings.Repeat(" ", n)} }

// width returns how many of a terminal's cells it takes.
func (s styled) width() (n int) {
	for _, p := range s {
		for _, r := range p.text {
			n += runeWidth(r)
		}
	}
	return n
}

func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func (s styled) paint(p palette) string {
	var b strings.Builder
	for _, part := range s {
		b.WriteString(p.paint(part.style, part.text))
	}
	return b.String()
}

// glyphs are what a terminal can draw with.
type glyphs struct {
	full, failed, empty, ellipsis string
	ascii                         bool
}

var (
	unicodeGlyphs = glyphs{full: "■", failed: "×", empty: "·", ellipsis: "…"}
	asciiGlyphs   = glyphs{full: "#", failed: "x", empty: ".", ellipsis: "~", ascii: true}
)

// glyphsOf goes by the locale's variables, in the order that POSIX gives them.
func glyphsOf(getenv func(string) string) glyphs {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	if strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8") {
		return unicodeGlyphs
	}
	return asciiGlyphs
}

// spell is [printable], and also spells out what the locale cannot show.
func (g glyphs) spell(s styled) styled {
	spelled := make(styled, len(s))
	for i, p := range s {
		var b strings.Builder
		for _, r := range printable(p.text) {
			if g.ascii && r > unicode.MaxASCII {
				b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			} else {
				b.WriteRune(r)
			}
		}
		spelled[i] = phrase{b.String(), p.style}
	}
	return spelled
}

// clip cuts what is wider than room, which is at least 1, and marks the cut.
func (g glyphs) clip(s styled, room int) (clipped styled) {
	if s.width() <= room {
		return s
	}
	room--
	for _, p := range s {
		head, tail := splitAt(p.text, room)
		if tail != "" {
			return append(clipped, phrase{head + g.ellipsis, p.style})
		}
		clipped, room = append(clipped, p), room-plainly(head).width()
	}
	return clipped
}

// splitAt returns as much of a text as fits in so many cells, and the rest.
func splitAt(text string, room int) (head, tail string) {
	for i, r := range text {
		if room -= runeWidth(r); room < 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// fold breaks a paragraph into lines, between words where it can, and indents the later ones.
func (g glyphs) fold(paragraph string, room int) (lines []string) {
	const indent, narrowest = "  ", 10
	rest := g.spell(plainly(paragraph))[0].text
	for {
		head, tail := splitAt(rest, max(room, narrowest))
		if tail == "" {
			return append(lines, head)
		}
		if i := strings.LastIndexByte(head, ' '); i > len(indent) && tail[0] != ' ' {
			head, tail = head[:i], rest[i:]
		}
		lines, rest = append(lines, head), indent+strings.TrimLeft(tail, " ")
	}
}
