package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// work is something to time. It fails unless all of it was done.
type work func(context.Context) error

// A sample is the times of several runs, in rising order.
type sample []time.Duration

// interleave times a and b once in each round. They take turns at going first,
// so that neither always pays for what the other left in caches and queues.
func interleave(ctx context.Context, rounds int, a, b work) (ofA, ofB sample, err error) {
	works := [2]work{a, b}
	var samples [2]sample
	for round := range rounds {
		for _, i := range [2]int{round % 2, 1 - round%2} {
			start := time.Now()
			if err := works[i](ctx); err != nil {
				return nil, nil, err
			}
			samples[i] = append(samples[i], time.Since(start))
		}
	}
	slices.Sort(samples[0])
	slices.Sort(samples[1])
	return samples[0], samples[1], nil
}

func (s sample) median() time.Duration { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

func (s sample) String() string {
	return fmt.Sprintf("%s (%s to %s)", rounded(s.median()), rounded(s[0]), rounded(s[len(s)-1]))
}

func rounded(d time.Duration) time.Duration {
	if d >= time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(100 * time.Microsecond)
}
