package vet

import (
	"fmt"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// The limits of one pilot's description.
const (
	maxNodeAttributes = 32
	maxNote           = 1 << 10
	maxCommand        = 8
)

var (
	states = []pilot.State{pilot.Queued, pilot.Silent, pilot.Running, pilot.Leaving, pilot.Ended}
	causes = []pilot.Cause{"", pilot.Idle, pilot.Time, pilot.Stopped, pilot.Killed, pilot.Failed, pilot.Refused, pilot.Busy}
	links  = []pilot.Link{"", pilot.Network, pilot.Files}
)

// Pilots vets news of a site's pilots.
func Pilots(n *pilot.News) error {
	if len(n.Pilots) > 2*pilot.MaxPerSite || len(n.Command) > maxCommand || n.Serial != 0 && !pilot.Valid(pilot.Sent(n.Serial)) {
		return fmt.Errorf("no site has %d pilots, the serial %d and a command of %d words", len(n.Pilots), n.Serial, len(n.Command))
	}
	clip(&n.Unable, maxNote)
	for i := range n.Command {
		clip(&n.Command[i], maxMessage)
	}
	for i := range n.Pilots {
		if err := checkPilot(&n.Pilots[i]); err != nil {
			return err
		}
	}
	return nil
}

func checkPilot(s *pilot.Status) error {
	for _, word := range [...]*string{&s.Handle, &s.Queue, &s.Node} {
		clip(word, maxWord)
	}
	clip(&s.Note, maxNote)
	s.Age, s.Left = within(s.Age, maxTime), within(s.Left, maxTime)
	for _, r := range [...]*job.Resources{&s.Asked, &s.Granted} {
		*r = job.Resources{
			Cores: within(r.Cores, pilot.MaxCores), GPUs: within(r.GPUs, pilot.MaxCores), Memory: within(r.Memory, job.MaxMemory), Walltime: within(r.Walltime, job.MaxDuration),
		}
	}
	var sum tally
	switch err := sum.add(s.Attributes); {
	case err != nil:
		return err
	case sum.attributes > maxNodeAttributes || sum.bytes > maxNote:
		return fmt.Errorf("a pilot's node has over %d attributes, or over %d bytes of them", maxNodeAttributes, maxNote)
	case !pilot.Valid(s.ID) || !slices.Contains(states, s.State) || !slices.Contains(causes, s.Cause) || !slices.Contains(links, s.Link):
		return fmt.Errorf("there is no pilot %.32q that is %.32q for %.32q by %.32q", s.ID, s.State, s.Cause, s.Link)
	}
	return nil
}
