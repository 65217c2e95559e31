package tell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
)

// Pilots sums up a host's pilots, if it has any.
func Pilots(h client.Host) string {
	var parts []string
	if p := h.Pilots; p != nil && p.Running > 0 {
		parts = append(parts, fmt.Sprintf("%s with %d of %s free", Plural(p.Running, "pilot"), p.FreeSlots, Plural(p.Slots, "slot")))
	}
	if p := h.Pilots; p != nil && p.Queued > 0 {
		parts = append(parts, Plural(p.Queued, "pilot")+" queued")
	}
	return strings.Join(parts, ", ")
}

// Trouble says what is wrong with a host, if anything is.
func Trouble(h client.Host) string {
	text := OneLine(h.Error)
	if h.State == client.HostDrained && h.Step == "" {
		return "closed to jobs until gw site resume " + h.Name
	}
	if h.Step != "" && h.State != client.HostPaused && !strings.HasPrefix(text, h.Step) {
		text = h.Step + ": " + text
	}
	if h.Until != nil {
		text = fmt.Sprintf("until %s: %s", Moment(*h.Until), cmp.Or(text, string(h.State)))
	}
	return text
}

// BestKnown returns the queue in which a host has shown the most waits.
func BestKnown(h client.Host) client.Queue {
	if len(h.Queues) == 0 {
		return client.Queue{}
	}
	return slices.MaxFunc(h.Queues, func(a, b client.Queue) int {
		return cmp.Compare(a.Attributes[host.LearnedSamples].Number, b.Attributes[host.LearnedSamples].Number)
	})
}

// ByInterest returns a grid's many sites with those first that have jobs or need a look.
func ByInterest(hosts []client.Host) []client.Host {
	order := func(h client.Host) int {
		quiet := h.State == client.HostUp || h.State == client.HostIdle
		return slices.Index([]bool{h.Running+h.Waiting > 0, !quiet && h.State != client.HostUnreachable, quiet, true}, true)
	}
	return slices.SortedStableFunc(slices.Values(hosts), func(a, b client.Host) int { return order(a) - order(b) })
}
