package vet

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

func TestPilots(t *testing.T) {
	good := pilot.Status{ID: "1", State: pilot.Leaving, Cause: pilot.Idle, Link: pilot.Files}
	with := func(change func(*pilot.Status)) pilot.News {
		s := good
		change(&s)
		return pilot.News{Pilots: []pilot.Status{good, s}}
	}
	attributes := func(n, length int) pilot.News {
		return with(func(s *pilot.Status) {
			s.Attributes = host.Attributes{}
			for i := range n {
				s.Attributes["A"+strconv.Itoa(i)] = host.Text(strings.Repeat("x", length))
			}
		})
	}
	for name, c := range map[string]struct {
		news pilot.News
		want string
	}{
		"none":            {pilot.News{Whole: true}, ""},
		"held":            {with(func(s *pilot.Status) { s.ID = "hab12" }), ""},
		"most attributes": {attributes(maxNodeAttributes, 1), ""},
		"no ID":           {with(func(s *pilot.Status) { s.ID = "" }), "no pilot"},
		"a path":          {with(func(s *pilot.Status) { s.ID = "../1" }), "no pilot"},
		"a line more":     {with(func(s *pilot.Status) { s.ID = "1\n" }), "no pilot"},
		"no state":        {with(func(s *pilot.Status) { s.State = "" }), "no pilot"},
		"cause":           {with(func(s *pilot.Status) { s.Cause = "weather" }), "weather"},
		"link":            {with(func(s *pilot.Status) { s.Link = "pigeon" }), "pigeon"},
		"many attributes": {attributes(maxNodeAttributes+1, 1), "attributes"},
		"long attributes": {attributes(maxNodeAttributes, 100), "bytes"},
		"many pilots":     {pilot.News{Pilots: slices.Repeat([]pilot.Status{good}, 2*pilot.MaxPerSite+1)}, "20001 pilots"},
		"long command":    {pilot.News{Command: make([]string, maxCommand+1)}, "9 words"},
		"negative serial": {pilot.News{Serial: -1}, "serial -1"},
		"huge serial":     {pilot.News{Serial: math.MaxInt}, "serial"},
	} {
		wantError(t, name, Pilots(&c.news), c.want)
	}
}

func TestPilotsAreBounded(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	n := pilot.News{Unable: long, Command: []string{long}, Pilots: []pilot.Status{{
		ID: "1", State: pilot.Running, Handle: long, Queue: long, Node: long, Note: long, Age: -1, Left: math.MaxInt64,
		Asked:   job.Resources{Cores: -1, GPUs: -1, Memory: -1, Walltime: -1, Ranks: 2},
		Granted: job.Resources{Cores: math.MaxInt, GPUs: math.MaxInt, Memory: job.MaxMemory + 1, Walltime: job.MaxDuration + 1},
	}}}
	wantError(t, "news", Pilots(&n), "")
	s := n.Pilots[0]
	for i, text := range []string{n.Unable, n.Command[0], s.Handle, s.Queue, s.Node, s.Note} {
		if len(text) == len(long) {
			t.Errorf("text %d is not clipped", i)
		}
	}
	s.Handle, s.Queue, s.Node, s.Note = "", "", "", ""
	want := pilot.Status{ID: "1", State: pilot.Running, Left: maxTime, Granted: job.Resources{Cores: 1 << 16, GPUs: 1 << 16, Memory: job.MaxMemory, Walltime: job.MaxDuration}}
	if diff := cmp.Diff(want, s); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
