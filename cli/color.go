package cli

import "os"

// A style is a way to set text off: the parameters of an SGR sequence.
type style string

// The styles use only the terminal's own colours, which suit its background.
const (
	styleNone    style = ""
	styleBold    style = "1"
	styleFaint   style = "2"
	styleHeader  style = "1;4"
	styleBad     style = "31"
	styleGood    style = "32"
	styleWarning style = "33"
	styleBusy    style = "36"
)

// A palette says whether text may be styled. All colour and emphasis goes through one.
type palette bool

// paletteOf returns the palette for what is written to f. See https://no-color.org.
func paletteOf(f *os.File) palette { return palette(isScreen(f) && os.Getenv("NO_COLOR") == "") }

// isScreen reports whether f is a terminal that takes escape sequences.
func isScreen(f *os.File) bool { return isTerminal(f) && os.Getenv("TERM") != "dumb" }

// paint returns text in a style, or as it is if the palette has none.
func (p palette) paint(s style, text string) string {
	if !p || s == styleNone || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
