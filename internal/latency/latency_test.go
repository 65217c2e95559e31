package latency

import (
	"math"
	"math/rand/v2"
	"testing"
)

// heavy has a mean of 1480.5.
var heavy = []float64{120, 135, 150, 160, 180, 200, 215, 240, 260, 300, 330, 380, 450, 540, 700, 950, 1500, 2800, 6000, 14000}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %v, want %v ± %.3g", what, got, want, within)
	}
}

func retried(t *testing.T, d Distribution, timeout float64) Retried {
	t.Helper()
	r, ok := d.Retried(timeout)
	if !ok {
		t.Fatalf("nothing starts within %v", timeout)
	}
	return r
}

func TestWorkedValues(t *testing.T) {
	for faultRatio, want := range map[float64][2]float64{0: {380, 475.83}, 0.03: {380, 495.42}, 0.3: {330, 735.32}} {
		timeout, wait := Of(heavy).Losing(faultRatio).BestTimeout()
		near(t, "the timeout", timeout, want[0], 0)
		near(t, "the expected wait", wait, want[1], 0.005)
	}
	d := Of(heavy)
	for work, want := range map[float64][2]float64{3600: {2, 4373.70}, 36000: {9, 11315.21}} {
		tasks, elapsed := retried(t, d, d.Longest()).BestTasks(work, 10_000)
		near(t, "the number of tasks", float64(tasks), want[0], 0)
		near(t, "the elapsed time", elapsed, want[1], 0.005)
	}
	near(t, "the makespan on 10", d.Makespan(39600, 10), 4933.89, 0.005)
	near(t, "the makespan on 50", d.Makespan(39600, 50), 1321.875, 1e-9)
	near(t, "the pilots for 4934 s", float64(d.Pilots(39600, 4934, 100)), 10, 0)
	near(t, "the pilots for 4933 s", float64(d.Pilots(39600, 4933, 100)), 11, 0)
	near(t, "the pilots for 1 s", float64(d.Pilots(39600, 1, 100)), 100, 0)
}

func TestNoTimeoutPaysOnALightTail(t *testing.T) {
	var even []float64
	for wait := 100.0; wait < 300; wait += 10 {
		even = append(even, wait)
	}
	timeout, wait := Of(even).BestTimeout()
	near(t, "the timeout", timeout, 290, 0)
	near(t, "the expected wait", wait, 195, 1e-9)
}

func TestAQueueThatStartsNothing(t *testing.T) {
	d := Estimate([]Observation{{Wait: 60, Censored: true, Weight: 1}, {Wait: math.Inf(1), Weight: 1}})
	_, wait := d.BestTimeout()
	near(t, "the share that never starts", d.Never(), 1, 0)
	near(t, "the expected wait", wait, math.Inf(1), 0)
	near(t, "the makespan", d.Makespan(100, 2), math.Inf(1), 0)
	_, hasMedian := d.Quantile(0.5)
	if _, ends := d.Retried(1e6); ends || hasMedian {
		t.Errorf("the wait ends: %v; it has a median: %v", ends, hasMedian)
	}
}

func TestQuantileAndRest(t *testing.T) {
	d := Of(heavy)
	median, _ := d.Quantile(0.5)
	near(t, "the median", median, 300, 0)
	rest, _ := d.Rest(1000) // of 1500, 2800, 6000 and 14000
	near(t, "the rest", rest, 1800, 0)
	if rest, ok := d.Rest(14000); ok {
		t.Errorf("a wait past all others has %v left", rest)
	}
}

func TestKaplanMeierWorkedByHand(t *testing.T) {
	d := Estimate([]Observation{
		{Wait: 40, Weight: 1},
		{Wait: 20, Weight: 2, Censored: true},
		{Wait: math.Inf(1), Weight: 1},
		{Wait: 10, Weight: 2},
		{Wait: 20, Weight: 1},
		{Wait: 30, Weight: 2, Censored: true},
		{Wait: 20, Weight: 1},
	})
	// At 10, 2 of 10 start; at 20, 2 of 8; at 40, 1 of 2.
	for wait, want := range map[float64]float64{9: 0, 10: 0.2, 20: 0.4, 39: 0.4, 40: 0.7, 1e9: 0.7} {
		near(t, "the share that has started", d.Started(wait), want, 1e-12)
	}
	// A try lasts 10 + 10 × 0.8 + 20 × 0.6 on average.
	near(t, "the expected wait", d.ExpectedWait(40), 30/0.7, 1e-9)
	near(t, "that with half as many starts", d.Losing(0.5).ExpectedWait(40), (10+10*0.9+20*0.8)/0.35, 1e-9)
}

func TestKaplanMeierSeesThroughTimeouts(t *testing.T) {
	const mean, lost = 300, 0.1
	random := rand.New(rand.NewPCG(1, 1))
	var observations []Observation
	for range 20_000 {
		wait, timeout := mean*random.ExpFloat64(), 1000*random.Float64()
		if random.Float64() < lost {
			wait = math.Inf(1)
		}
		observations = append(observations, Observation{Wait: min(wait, timeout), Censored: wait > timeout, Weight: 1})
	}
	d := Estimate(observations)
	for _, wait := range []float64{50, 300, 800} {
		near(t, "the share that has started", d.Started(wait), (1-lost)*(1-math.Exp(-wait/mean)), 0.015)
	}
}

func TestBestTasksMissesNoDip(t *testing.T) {
	const most = 200
	random := rand.New(rand.NewPCG(2, 2))
	for range 50 {
		waits := make([]float64, 5+random.IntN(40))
		for i := range waits {
			waits[i] = math.Exp(5 + 2*random.NormFloat64())
		}
		d, work := Of(waits).Losing(0.2*float64(random.IntN(2))), math.Exp(6+6*random.Float64())
		r, least := retried(t, d, d.Longest()), math.Inf(1)
		for n := range most {
			least = min(least, r.Elapsed(work, n+1))
		}
		tasks, elapsed := r.BestTasks(work, most)
		near(t, "the least elapsed time", elapsed, least, 0)
		near(t, "that of the best number", r.Elapsed(work, tasks), least, 0)
	}
}

func TestALargeSampleCostsNoMoreForEachTry(t *testing.T) {
	const size = 200_000
	even := make([]float64, size)
	for i := range even {
		even[i] = (float64(i) + 0.5) / size
	}
	// The longest of n even waits is n/(n+1) on average.
	near(t, "the longest of 99", retried(t, Of(even), 1).meanLongest(99), 0.99, 1e-6)
	r := retried(t, Of(even).Losing(0.99), 1)
	if len(r.plateaus) > 11 {
		t.Fatalf("each of some 2,000 tries would take %d terms", len(r.plateaus))
	}
	near(t, "the longest of one", r.meanLongest(1), 99.5, 1e-6)
}

func TestNetworkWorkedByHand(t *testing.T) {
	// z = 1/2 and γ = 1/4, so Γ = 7/4, and a move costs 4 × 2 × 3 × (1 + 7/128).
	n := Network{Hops: 3, HopCost: 2, Brokers: 1, Sites: 2, Nodes: 8}
	near(t, "the critical path", n.CriticalPath(10, 6, 60, 540), 6000+4*25.3125, 1e-9)
}
