package gwd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/roster"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/scheduler"
)

// Pilots are reached through the caller's own grid alone, so not even an admin has another's.

func (d *daemon) getPilots(r *http.Request) ([]client.Fleet, error) {
	q := r.URL.Query()
	named, all := hostOf(q), q.Get("all") == "true"
	return read(r.Context(), d, func(now time.Time) ([]client.Fleet, error) {
		sites, err := d.siteOrAll(named)
		fleets := []client.Fleet{}
		for _, m := range sites {
			v := d.grid().Fleet(now, m.Name)
			if !all {
				v.Pilots = living(v.Pilots)
			}
			if m, _ = d.caller.memberFor(m); m.Unreachable != "" {
				m.Pilots = nil
			}
			if named != "" || m.Pilots != nil || len(v.Pilots) > 0 {
				fleets = append(fleets, describeFleet(now, m, v))
			}
		}
		return fleets, err
	})
}

// siteOrAll returns the site of a name, or all sites if that is empty.
func (d *daemon) siteOrAll(name string) ([]roster.Member, error) {
	if name == "" {
		return d.hosts.members, nil
	}
	m, err := d.site(name)
	if err != nil {
		return nil, err
	}
	return []roster.Member{m}, nil
}

// living returns the pilots that have not ended.
func living(pilots []scheduler.PilotView) []scheduler.PilotView {
	return slices.DeleteFunc(slices.Clone(pilots), func(p scheduler.PilotView) bool { return p.State == pilot.Ended })
}

func (d *daemon) postStopPilots(r *http.Request) (stopped []client.Pilot, err error) {
	s, err := body[client.StopPilots](r)
	if err != nil {
		return nil, err
	}
	trailOf(r.Context()).stops(s)
	switch {
	case s.All == (len(s.IDs) > 0):
		return nil, invalid(errors.New("say which pilots to stop: give either their IDs or all"))
	case !s.All && s.Site == "":
		return nil, invalid(errors.New("each site numbers its own pilots; give the site with the IDs"))
	case len(s.IDs) > pilot.MaxPerSite:
		return nil, invalid(fmt.Errorf("the request names more pilots than the limit of %d at a site", pilot.MaxPerSite))
	}
	if err := d.awaitFirstAnswers(r.Context()); err != nil {
		return nil, err
	}
	err = d.change(r.Context(), func(now time.Time) (err error) {
		if stopped, err = d.choosePilots(now, s); err != nil {
			return err
		}
		bySite := map[string][]job.PilotID{}
		for _, p := range stopped {
			bySite[p.Site] = append(bySite[p.Site], p.ID)
		}
		for _, site := range slices.Sorted(maps.Keys(bySite)) {
			d.engine.StopPilots(d.caller.user(), site, bySite[site], s.Finish)
		}
		trailOf(r.Context()).Changed = new(len(stopped))
		return nil
	})
	return stopped, err
}

// choosePilots returns those that a request is to stop, if all of them can be.
func (d *daemon) choosePilots(now time.Time, s client.StopPilots) ([]client.Pilot, error) {
	sites, err := d.siteOrAll(s.Site)
	if err != nil {
		return nil, err
	}
	chosen := []client.Pilot{}
	for _, m := range sites {
		pilots := d.grid().Fleet(now, m.Name).Pilots
		if s.Site != "" || len(living(pilots)) > 0 {
			if err := d.checkReach(now, m.Name); err != nil {
				return nil, err
			}
		}
		if !s.All {
			if pilots, err = pickPilots(m.Name, pilots, s.IDs); err != nil {
				return nil, err
			}
		}
		chosen = append(chosen, describePilots(now, m.Name, living(pilots))...)
	}
	return chosen, nil
}

// checkReach refuses a site that is not connected, as the orders for its pilots would be dropped.
func (d *daemon) checkReach(now time.Time, site string) error {
	if d.grid().Answers(site) {
		return nil
	}
	v := d.grid().Site(now, site)
	return unavailable(
		"no pilot was stopped, as %s is out of reach (%s); try again once gw host shows it as up", site, cmp.Or(v.Trouble, string(v.Health)))
}

// pickPilots returns the pilots that have the IDs, each once.
func pickPilots(site string, pilots []scheduler.PilotView, ids []job.PilotID) (picked []scheduler.PilotView, err error) {
	missing := make(map[job.PilotID]bool, len(ids))
	for _, id := range ids {
		missing[id] = true
	}
	for _, p := range pilots {
		if missing[p.ID] {
			picked, missing[p.ID] = append(picked, p), false
		}
	}
	for _, id := range ids {
		if missing[id] {
			return nil, &client.Error{Code: client.UnknownPilot, Message: fmt.Sprintf("you have no pilot %q at %s; gw pilot list shows those that you have", id, site)}
		}
	}
	return picked, nil
}

func describeFleet(now time.Time, m roster.Member, v scheduler.FleetView) client.Fleet {
	return client.Fleet{
		Site: m.Name, Max: pilotTerms(m.Pilots).Max, Trouble: v.Trouble, Until: instant(v.Until),
		Command: slices.Clone(v.Command), Pilots: describePilots(now, m.Name, v.Pilots),
	}
}

func describePilots(now time.Time, site string, views []scheduler.PilotView) []client.Pilot {
	pilots := make([]client.Pilot, len(views))
	for i, v := range views {
		size := cmp.Or(v.Granted, v.Asked)
		pilots[i] = client.Pilot{
			Site: site, ID: v.ID, State: client.PilotState(v.State), Held: pilot.Serial(v.ID) == 0,
			Handle: v.Handle, Queue: v.Queue, Node: v.Node, Link: string(v.Link),
			Cores: size.Cores, Memory: size.Memory, GPUs: size.GPUs,
			UsedCores: v.Used.Cores, UsedMemory: v.Used.Memory, UsedGPUs: v.Used.GPUs, Tasks: v.Tasks, Done: v.Done,
			SubmittedAt: now.Add(-v.Age).Local(),
			Cause:       string(v.Cause), Note: v.Note, Attributes: describeAttributes(v.Attributes),
		}
		if v.Granted.Walltime > 0 && v.State != pilot.Ended {
			pilots[i].EndsAt = instant(now.Add(v.Left))
		}
	}
	return pilots
}
