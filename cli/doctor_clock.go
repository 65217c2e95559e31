package cli

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

const (
	// No clock that is kept in step is off by adriftSkew.
	adriftSkew = 10 * time.Second
	// Past harmfulSkew Kerberos refuses tickets and grid sites a new proxy, and one login node
	// takes another's daemon for dead.
	harmfulSkew = 5 * time.Minute
)

// judgeClock judges the skew of one clock, whose, against another. It blames a clock only for
// what the margin cannot explain. way leads to the machine that has or uses the first.
func judgeClock(check checkName, whose, other string, skew client.Skew, way sshWay) finding {
	size, side := math.Abs(skew.Seconds), "ahead of"
	if skew.Seconds < 0 {
		side = "behind"
	}
	f := check.is(sevWarning, fmt.Sprintf("%s is %s %s %s", whose, tell.Span(tell.Duration(size)), side, other))
	switch certain := tell.Duration(size - skew.MarginSeconds); {
	case certain > harmfulSkew:
		f.Verdict, f.Detail = sevFault, f.Detail+", enough for tickets and new certificates to be refused"
	case certain > adriftSkew:
		f.Detail += ", so the times of logs and files disagree"
	default:
		f.Verdict, f.Detail = sevOK, fmt.Sprintf("%s is within %s of %s", whose, tell.Span(tell.Duration(max(1, math.Ceil(size+skew.MarginSeconds)))), other)
	}
	if f.Clock = &skew; f.Verdict == sevOK {
		return f
	}
	return f.next("Have the one that is wrong kept in step by NTP; begin with", way.run("timedatectl"))
}

// judgeFileClock says nothing of a disk that has no server, unless its clock is off all the same.
func judgeFileClock(d client.Disk, way sshWay) []finding {
	if d.Clock == nil {
		return nil
	}
	f := judgeClock(checkFileClock, "the file server's", "its client's", *d.Clock, way)
	if f.Verdict == sevOK && !slices.Contains(networkKinds, d.Kind) {
		return nil
	}
	return []finding{f}
}
