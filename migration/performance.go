package migration

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// soon is the longest wait for which a job that makes some progress gives that up.
const soon = time.Minute

// Performance moves a starved attempt to another host that would start it soon.
func Performance(a Attempt, offers []Offer) (Decision, bool) {
	share := a.Template.MinCPUShare()
	if !a.Running || !a.Starved || share == 0 {
		return Decision{}, false
	}
	to, ok := best(offers, byRank, func(o Offer) bool {
		return o.Site != a.Site && o.startsWithin(soon) && !a.shuns(o, job.ReasonPerformance)
	})
	return Decision{job.ReasonPerformance, to, fmt.Sprintf("it got less than %d%% of the CPU that it asked for", share)}, ok
}
