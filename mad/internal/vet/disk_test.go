package vet

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/vitals"
)

func TestAVettedDiskFitsAnAnswer(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for seconds, kept := range map[float64]bool{-600: true, math.NaN(): false, math.Inf(-1): false} {
		d := vitals.Disk{Dir: long, Kind: long, Error: long, Lacks: long, Clock: &vitals.Skew{Seconds: seconds}}
		Disk(&d)
		if text, err := json.Marshal(d); err != nil || len(text) > 4*maxMessage || (d.Clock != nil) != kept {
			t.Errorf("with a skew of %g: %d bytes, %v, the clock %v", seconds, len(text), err, d.Clock)
		}
	}
}
