package vet

import (
	"math"

	"github.com/gridwright/gridwright/internal/vitals"
)

// Disk brings what an agent says of its disk within bounds.
func Disk(d *vitals.Disk) {
	clip(&d.Kind, maxWord)
	for _, text := range []*string{&d.Dir, &d.Error, &d.Lacks} {
		clip(text, maxMessage)
	}
	if c := d.Clock; c != nil && !(math.Abs(c.Seconds)+math.Abs(c.MarginSeconds) < math.MaxFloat64) { // JSON has no NaN
		d.Clock = nil
	}
}
