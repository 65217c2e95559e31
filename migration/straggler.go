package migration

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// leastStraggle keeps the ordinary scatter of very short tasks from doubling them.
const leastStraggle = time.Second

// Straggler picks a queue for a second attempt of a task that has run half as long
// again as its array's finished ones did. The first attempt stays. Another site
// comes first, since the site is the likeliest cause.
func Straggler(a Attempt, offers []Offer) (Decision, bool) {
	if !a.Template.Speculate || !a.Running || a.Typical == 0 || a.Ran < a.Typical+max(a.Typical/2, leastStraggle) {
		return Decision{}, false
	}
	idle := func(o Offer) bool { return o.startsWithin(promptStart) }
	to, ok := best(offers, byRank, func(o Offer) bool { return idle(o) && o.Site != a.Site })
	if !ok {
		to, ok = best(offers, byRank, idle)
	}
	why := fmt.Sprintf("the first had run for %s, and the array's other tasks took %s", seconds(a.Ran), seconds(a.Typical))
	return Decision{job.ReasonSpeculation, to, why}, ok
}
