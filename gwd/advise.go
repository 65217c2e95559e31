package gwd

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

const (
	// largeArray is as many tasks as a batch site holds by default.
	largeArray = 200
	// A task that asks for longTask gains little by a pilot.
	longTask = time.Hour
)

// adviseOfPilots leads the submitter of a large array to pilots, if it is going to a batch site
// whose configuration says nothing of them.
func (d *daemon) adviseOfPilots(request *job.Request, class *scheduler.Class) []string {
	r := request.Template.Resources()
	if request.Count() < largeArray || r.Ranks > 0 || r.Walltime.Duration() >= longTask {
		return nil
	}
	for _, name := range d.grid().BatchSites(class) {
		if m, ok := d.hosts.member(name); ok && !m.Found && m.Pilots == nil && m.TakesPilots() {
			return []string{fmt.Sprintf("at %s each task is a batch job of its own; short tasks end far sooner in pilots: gw site set %[1]s --pilots %d",
				name, config.DefaultPilots().Max)}
		}
	}
	return nil
}
