package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/tell"
)

// A topView is how gw top shows a snapshot: the terminal, and what the user has chosen.
type topView struct {
	// width and height are 0 for no limit.
	width, height int
	palette       palette
	glyphs        glyphs
	// live is set if it takes keys.
	live bool
	// selected is the key of a row, if any is.
	selected string
	// page, if set, holds paragraphs to show in place of the tables.
	page []string
}

// frame returns the lines that show a snapshot at some time. It depends on nothing else.
func (v topView) frame(s topSnapshot, now time.Time) []string {
	lines := v.head(s, now)
	if v.page != nil {
		lines = append(lines, v.pageLines(v.height-len(lines))...)
	} else {
		lines = append(lines, v.tables(v.sections(s, now), v.height-len(lines))...)
	}
	if len(s.Submissions) == 0 && v.page == nil {
		lines = append(lines, styled{v.gutter(""), {"No jobs yet. Try: gw submit -n 20 -- sleep 5", styleFaint}})
	}
	if len(lines[len(lines)-1]) == 0 {
		lines = lines[:len(lines)-1]
	}
	if v.height > 0 {
		lines = lines[:min(len(lines), v.height)]
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		if line = v.glyphs.spell(line); v.width > 0 {
			line = v.glyphs.clip(line, v.width)
		}
		texts[i] = strings.TrimRight(line.paint(v.palette), " ")
	}
	return texts
}

// head returns the lines above the tables.
func (v topView) head(s topSnapshot, now time.Time) []styled {
	lines := []styled{v.title(s, now)}
	switch {
	case s.lost != nil:
		lines = append(lines, styled{{fmt.Sprintf("As of %s ago; trying again: %s", tell.Briefly(now.Sub(s.At)), tell.OneLine(s.lost.Error())), styleBad}})
	case s.Paused != "":
		lines = append(lines, styled{{"Work is paused: " + tell.OneLine(s.Paused), styleBad}})
	case v.height == 0 || v.height > 12:
		lines = append(lines, nil)
	}
	return lines
}

func (v topView) title(s topSnapshot, now time.Time) styled {
	summary := tell.Plural(s.Unfinished, "unfinished job")
	if counts := tell.Counts(s.busy); counts != "" {
		summary += ": " + counts
	}
	title := styled{{"gw top", styleBold}, {text: "  " + now.Format(time.TimeOnly) + "  " + summary}}
	hint := "? help  q quit"
	if v.page != nil {
		hint = "Esc back  q quit"
	}
	if gap := v.width - title.width() - len(hint); v.live && gap >= 2 {
		title = append(title, blanks(gap), phrase{hint, styleFaint})
	}
	return title
}

// tables shows as much of each section as fits in so many lines.
func (v topView) tables(sections []topSection, room int) (lines []styled) {
	for i, shown := range v.share(sections, room) {
		if shown == 0 {
			continue
		}
		all := sections[i].rows
		from := max(0, slices.IndexFunc(all, func(r topRow) bool { return r.key == v.selected })+1-shown)
		lines = append(lines, v.table(sections[i].columns, all[from:from+shown])...)
		if more := len(all) - shown; more > 0 {
			lines = append(lines, styled{v.gutter(""), {fmt.Sprintf("and %d more", more), styleFaint}})
		} else {
			lines = append(lines, nil)
		}
	}
	return lines
}

// share returns how many rows of each section to show. They take turns, so that a long one
// cannot crowd out the others.
func (v topView) share(sections []topSection, room int) []int {
	const frills = 2 // a section's header, and the line after it
	shown, order := make([]int, len(sections)), make([]int, len(sections))
	for i, s := range sections {
		if order[i] = i; v.height == 0 {
			shown[i] = len(s.rows)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return sections[a].claim - sections[b].claim })
	room++ // the last section can do without the line after it
	for grown := true; grown; {
		grown = false
		for _, i := range order {
			cost := 1
			if shown[i] == 0 {
				cost += frills
			}
			if shown[i] < len(sections[i].rows) && cost <= room {
				shown[i], room, grown = shown[i]+1, room-cost, true
			}
		}
	}
	return shown
}

// A topColumn says how a column gives way on a narrow screen.
type topColumn struct {
	title string
	right bool
	// least is the width that it may be cut to, or 0 if it may not be.
	least int
	// Of the columns that can be spared, the one with the highest number goes first.
	spare int
}

const columnGap = 2

// table lines up rows under a header.
func (v topView) table(columns []topColumn, rows []topRow) []styled {
	cells, widths := make([][]styled, 1+len(rows)), make([]int, len(columns))
	for i, c := range columns {
		cells[0] = append(cells[0], styled{{c.title, styleBold}})
		for r, row := range rows {
			cell := v.glyphs.spell(row.cells[i])
			// A column with nothing in it is left out.
			if cells[1+r] = append(cells[1+r], cell); cell.width() > 0 {
				widths[i] = max(widths[i], cell.width(), len(c.title))
			}
		}
	}
	if v.width > 0 {
		widths = squeeze(columns, widths, v.width-len(v.gutter("").text))
	}
	lines := make([]styled, len(cells))
	for r, row := range cells {
		if lines[r] = (styled{v.gutter("")}); r > 0 {
			lines[r][0] = v.gutter(rows[r-1].key)
		}
		gap := 0
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			cell = v.glyphs.clip(cell, widths[i])
			before, after := 0, widths[i]-cell.width()
			if columns[i].right {
				before, after = after, before
			}
			lines[r], gap = append(append(lines[r], blanks(gap+before)), cell...), after+columnGap
		}
	}
	return lines
}

// gutter marks the row with a key if that is selected, also where there is no colour.
func (v topView) gutter(key string) phrase {
	switch {
	case !v.live:
		return phrase{}
	case key != "" && key == v.selected:
		return phrase{"> ", styleBold}
	}
	return blanks(2)
}

// squeeze fits columns of some widths into room. It cuts the widest of those that may be cut,
// and does without one only if that is not enough.
func squeeze(columns []topColumn, natural []int, room int) []int {
	widths, excess := slices.Clone(natural), -columnGap-room
	for i := range widths {
		if widths[i] = min(widths[i], max(room, 1)); widths[i] > 0 {
			excess += widths[i] + columnGap
		}
	}
	for ; excess > 0; excess-- {
		cut, spared := -1, -1
		for i, c := range columns {
			if c.least > 0 && widths[i] > c.least && (cut < 0 || widths[i] > widths[cut]) {
				cut = i
			}
			if c.spare > 0 && widths[i] > 0 && (spared < 0 || c.spare > columns[spared].spare) {
				spared = i
			}
		}
		switch {
		case cut >= 0:
			widths[cut]--
		case spared >= 0:
			fewer := slices.Clone(natural)
			fewer[spared] = 0
			return squeeze(columns, fewer, room)
		}
	}
	return widths
}

// pageLines folds the page's paragraphs into so many lines.
func (v topView) pageLines(room int) (lines []styled) {
	for _, paragraph := range v.page {
		for _, line := range v.glyphs.fold(paragraph, v.width) {
			lines = append(lines, plainly(line))
		}
	}
	if more := len(lines) - room + 1; room > 1 && more > 1 {
		lines = append(lines[:room-1], styled{{fmt.Sprintf("and %d more lines", more), styleFaint}})
	}
	return lines
}
