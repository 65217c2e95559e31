package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Step is what a reader types at once, and what the page shows of the answer.
type Step struct {
	Place
	Script string
	// Output holds the lines that are shown, which need not be all.
	Output []string
	// Status is the exit status, which the comment "# exits with 1" gives.
	Status int
	// Endless is set by the comment "# until Ctrl-C".
	Endless bool

	// varies says that the numbers in Output are those of just one run.
	varies bool
}

var exitsWith = regexp.MustCompile(`#.*\bexits with (\d{1,3})\b`)

// Steps returns the commands of a block. One of the kind "sh" is a single step. In
// one of the kind "console", or "console varies", each "$ " begins a step.
func (b Block) Steps() []Step {
	var steps []Step
	switch b.Kind {
	case "sh":
		steps = []Step{{Place: b.Place, Script: b.Text}}
	case "console", "console varies":
		steps = b.transcript()
	}
	for i := range steps {
		s := &steps[i]
		s.Endless = strings.Contains(s.Script, "# until Ctrl-C")
		if m := exitsWith.FindStringSubmatch(s.Script); m != nil {
			s.Status, _ = strconv.Atoi(m[1]) // three digits always fit
		}
	}
	return steps
}

func (b Block) transcript() []Step {
	var steps []Step
	place := b.Place
	for line := range strings.Lines(b.Text) {
		command, prompted := strings.CutPrefix(line, "$ ")
		last := len(steps) - 1
		switch {
		case last >= 0 && unfinished(steps[last].Script):
			steps[last].Script += line
		case prompted:
			steps = append(steps, Step{Place: place, Script: command, varies: b.Kind == "console varies"})
		case last >= 0:
			steps[last].Output = append(steps[last].Output, strings.TrimSuffix(line, "\n"))
		}
		place.Line++
	}
	return steps
}

// Check returns an error unless output has each line that is shown, in that order.
// The width of blanks does not count, and "..." stands for any text. If the block
// varies, any number or time will do for another.
func (s Step) Check(output string) error {
	rest := strings.Split(output, "\n")
	for _, shown := range s.Output {
		if shown = squeeze(shown); shown == "" || shown == "..." {
			continue
		}
		pattern := s.pattern(shown)
		i := slices.IndexFunc(rest, func(line string) bool { return pattern.MatchString(squeeze(line)) })
		if i < 0 {
			return fmt.Errorf("the page shows %q, which was not printed there", shown)
		}
		rest = rest[i+1:]
	}
	return nil
}

// figure matches 12, 0.5, 09:41:07 and 1m30s.
var figure = regexp.MustCompile(`\d[\d.:]*(?:(?:ms|µs|[dhms])[\d.]*)*`)

func (s Step) pattern(shown string) *regexp.Regexp {
	var parts []string
	for part := range strings.SplitSeq(shown, "...") {
		texts := []string{strings.TrimSpace(part)}
		if s.varies {
			texts = figure.Split(texts[0], -1)
		}
		for i := range texts {
			texts[i] = regexp.QuoteMeta(texts[i])
		}
		parts = append(parts, strings.Join(texts, figure.String()))
	}
	return regexp.MustCompile("^" + strings.Join(parts, ".*") + "$")
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }
