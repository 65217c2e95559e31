package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// A topKey is what the user asks for by a key.
type topKey int

const (
	keyUp topKey = iota + 1
	keyDown
	keyWhy
	keyHelp
	keyBack
	keyRedraw
	keySuspend
	keyQuit
)

var topKeys = map[string]topKey{
	"k": keyUp, "\x1b[A": keyUp, "\x1bOA": keyUp,
	"j": keyDown, "\x1b[B": keyDown, "\x1bOB": keyDown,
	"\r": keyWhy, "\n": keyWhy, "?": keyHelp, "h": keyHelp, "\x1b": keyBack,
	"\f": keyRedraw, "\x1a": keySuspend, "q": keyQuit, "\x03": keyQuit, "\x1c": keyQuit,
}

var keystroke = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|.`) })

// keysIn passes over the keys that mean nothing, and the whole of their escape sequences.
func keysIn(typed string) (keys []topKey) {
	for _, stroke := range keystroke().FindAllString(typed, -1) {
		if k, ok := topKeys[stroke]; ok {
			keys = append(keys, k)
		}
	}
	return keys
}

var topHelp = []string{
	"Up, Down, k, j  select a row",
	"Enter           say why it stands where it does",
	"Esc             go back",
	"Ctrl-L          draw the screen afresh",
	"q               quit; the jobs go on",
	"",
	"USED    the slots that this daemon's jobs take or queue for, of all the site's",
	"QUEUED  the jobs that are at the site and do not run",
	"WAIT    how long a job is expected to wait in its queue",
	"RUN     the jobs that run now",
	"RATE    how fast jobs have ended of late",
	"FINISH  when the last job should end, or else where the jobs stand",
}

// press changes the view as a key asks. If the daemon is to be asked why, it returns the jobs.
func (v *topView) press(k topKey, s topSnapshot) *client.Filter {
	var rows []topRow
	for _, section := range v.sections(s, s.At) {
		rows = append(rows, section.rows...)
	}
	at := slices.IndexFunc(rows, func(r topRow) bool { return r.key == v.selected })
	switch {
	case k == keyRedraw || k == keySuspend:
	case v.page != nil:
		v.page = nil
	case k == keyHelp:
		v.page = topHelp
	case k == keyBack || len(rows) == 0:
		v.selected = ""
	case k == keyUp:
		v.selected = rows[(max(at, 0)+len(rows)-1)%len(rows)].key
	case k == keyDown || at < 0:
		v.selected = rows[(at+1)%len(rows)].key
	case rows[at].host != nil:
		v.page = hostPage(*rows[at].host, s.At)
	default:
		v.page = []string{"Asking the daemon..."}
		return &rows[at].jobs
	}
	return nil
}

func hostPage(h client.Host, now time.Time) []string {
	page := []string{strings.TrimSuffix(fmt.Sprintf("%s (%s), %s: %s", h.Name, h.Driver, h.State, hostDetail(h, now)), ": "), ""}
	for _, q := range h.Queues {
		var wait string
		if w := q.Wait; w != nil {
			wait = fmt.Sprintf("half of the jobs start within %s, and nine in ten within %s", tell.Roughly(w.MedianSeconds), tell.Roughly(w.P90Seconds))
		}
		page = append(page, tell.Clauses(fmt.Sprintf("Queue %s: %d of %s free", q.Name, q.FreeSlots, tell.Plural(q.Slots, "slot")), wait, tell.OneLine(q.Denied)))
	}
	return append(page, "", "For more: gw host "+h.Name)
}

func whyPage(why client.Explanation) []string {
	page := []string{tell.OneLine(why.Summary), ""}
	for _, detail := range why.Details {
		page = append(page, tell.OneLine(detail))
	}
	if len(why.Stderr) > 0 {
		page = append(page, "Its standard error ends with:")
	}
	for _, line := range why.Stderr {
		page = append(page, "  "+tell.OneLine(line))
	}
	if !why.Job.State.Finished() {
		for _, m := range why.Queues {
			page = append(page, tell.Place(m.Host, m.Queue)+": "+cmp.Or(tell.OneLine(m.Reason), "it has room"))
		}
	}
	return slices.Compact(append(page, "", fmt.Sprintf("For more: gw why %d, gw logs %[1]d", why.Job.ID)))
}
