package info

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

// A View is the last good word of a source. It is not changed once it is made.
type View struct {
	Source string `json:"source"`
	// Hosts are in the order of their discovery.
	Hosts []Listing `json:"hosts"`
	// At is the time of the last answer, and Trouble is why none has come since.
	At       time.Time `json:"at,omitzero"`
	Trouble  string    `json:"trouble,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
}

// A Listing is one host of a view. Its Trouble says why it was not described afresh.
type Listing struct {
	Entry
	// At is when it was described.
	At time.Time `json:"at"`
	// MissedAt is since when the source has left out the host, or some of its queues.
	MissedAt time.Time `json:"missed_at,omitzero"`
	// Blank is set if the source has never been able to describe the host.
	Blank bool `json:"blank,omitempty"`
}

func (e Entry) listing(now time.Time) Listing {
	return Listing{Entry: e, At: now, Blank: e.Trouble != "" && len(e.Attributes)+len(e.Queues) == 0}
}

func (v View) names() []string {
	names := make([]string, len(v.Hosts))
	for i, l := range v.Hosts {
		names[i] = l.Name
	}
	return names
}

// failed returns the view after a refresh that learned nothing. Nothing ages meanwhile.
func (v View) failed(err error) View {
	v.Trouble = err.Error()
	return v
}

// answered returns the view after an answer. Only a discovery brings new hosts.
func (v View) answered(now time.Time, a Answer, discovery bool, expireAfter time.Duration) View {
	entries, warnings := vet(a.Entries)
	// A file is empty for an instant while it is saved, and a directory while it starts.
	if len(entries) == 0 && len(v.Hosts) > 0 {
		v.Warnings = slices.Concat(a.Warnings, warnings)
		return v.failed(errors.New("it lists no host at all; to drop them all, remove the source"))
	}
	next := View{Source: v.Source, At: now, Warnings: slices.Concat(a.Warnings, warnings)}
	unseen := make(map[string]*Entry, len(entries))
	for i := range entries {
		unseen[entries[i].Name] = &entries[i]
	}
	for _, old := range v.Hosts {
		if l, stays := old.after(now, unseen[old.Name], expireAfter); stays {
			next.Hosts = append(next.Hosts, l)
		}
		delete(unseen, old.Name)
	}
	for _, e := range entries {
		if discovery && unseen[e.Name] != nil {
			next.Hosts = append(next.Hosts, e.listing(now))
		}
	}
	return next
}

// after returns the listing once its source has said e of it, or nothing. A directory
// drops entries for a while when a site is slow to report, so what goes missing stays
// until it has been so for expireAfter.
func (l Listing) after(now time.Time, e *Entry, expireAfter time.Duration) (_ Listing, stays bool) {
	missedAt := l.MissedAt
	if missedAt.IsZero() {
		missedAt = now
	}
	patient := now.Sub(missedAt) < expireAfter
	switch {
	case e == nil:
		l.MissedAt, l.Trouble = missedAt, "its source no longer lists it"
		return l, patient
	case e.Trouble != "" && !l.Blank && (patient || e.listing(now).Blank):
		l.MissedAt, l.Trouble = missedAt, e.Trouble
		return l, true
	}
	next := e.listing(now)
	missing := slices.DeleteFunc(slices.Clone(l.Queues), func(q host.Queue) bool { return e.Queue(q.Name) != nil })
	if len(missing) > 0 && patient {
		next.Queues, next.MissedAt = slices.Concat(e.Queues, missing), missedAt
		next.Trouble = "its source no longer lists the queue " + missing[0].Name
	} else if e.Trouble != "" {
		next.MissedAt = missedAt // so that the next such answer is taken too
	}
	return next, true
}

// Names become paths, arguments of ssh and fields of line protocols. Their lengths are
// checked apart, as a counted repeat would cost every start of gw milliseconds.
var (
	hostName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	queueName = regexp.MustCompile(`^(-|\w[\w.@:+/-]*)$`)
)

// Limits on a source, far above any real grid.
const (
	maxHosts  = 20_000
	maxQueues = 1000 // of one host

	longestHostName, longestQueueName = 64, 128
)

// checkHostName refuses a name that no site could have.
func checkHostName(name string) error {
	if len(name) > longestHostName || !hostName.MatchString(name) {
		return fmt.Errorf("the host %.80q is refused: a name has up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit", name)
	}
	return nil
}

// vet leaves out the hosts and queues that are unsafe or come twice.
func vet(entries []Entry) (good []Entry, warnings []string) {
	seen := make(map[string]bool, len(entries))
	for _, e := range entries {
		switch err := checkHostName(e.Name); {
		case err != nil:
			warnings = append(warnings, err.Error())
		case seen[e.Name]:
			warnings = append(warnings, fmt.Sprintf("the host %s comes twice; the first counts", e.Name))
		case len(good) == maxHosts:
			return good, append(warnings, fmt.Sprintf("the hosts past the limit of %d are left out", maxHosts))
		default:
			var faults []string
			e.Queues, faults = vetQueues(e.Host)
			seen[e.Name], good, warnings = true, append(good, e), append(warnings, faults...)
		}
	}
	return good, warnings
}

func vetQueues(h host.Host) (good []host.Queue, warnings []string) {
	seen := make(map[string]bool, len(h.Queues))
	for _, q := range h.Queues {
		switch {
		case len(q.Name) > longestQueueName || !queueName.MatchString(q.Name):
			warnings = append(warnings, fmt.Sprintf("the queue %.80q of %s is refused: a name starts with a letter or digit, and has no blanks or quotes", q.Name, h.Name))
		case seen[q.Name]:
			warnings = append(warnings, fmt.Sprintf("the queue %s of %s comes twice; the first counts", q.Name, h.Name))
		case len(good) == maxQueues:
			return good, append(warnings, fmt.Sprintf("the queues of %s past the limit of %d are left out", h.Name, maxQueues))
		default:
			seen[q.Name], good = true, append(good, q)
		}
	}
	return good, warnings
}
