package mad

import (
	"slices"
	"testing"

	"github.com/gridwright/gridwright/internal/host"
)

func TestRateIsToldOnARealChange(t *testing.T) {
	var told []float64
	s := newSite(&Set{Options: Options{Emit: func(e Event) { told = append(told, e.Host.Rate) }}}, "there")
	s.link.host = &host.Host{}
	for _, sample := range []float64{1000, 1000, 1100, 2030} {
		s.learnRate(sample)
	}
	s.link.outage = &host.Outage{}
	s.learnRate(9000)
	if want := []float64{1000, 1330}; !slices.Equal(told, want) {
		t.Errorf("told %v; want %v", told, want)
	}
}
