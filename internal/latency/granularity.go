package latency

// Elapsed returns the mean time that work takes as so many equal tasks, sent at once.
func (r Retried) Elapsed(work float64, tasks int) float64 {
	return r.meanLongest(tasks) + work/float64(tasks)
}

// BestTasks returns the number of tasks, up to most, with the least elapsed time, and that time.
//
// The curve can have several dips, so the search halves every range that might hold a
// better number. None in a range waits less than its first, or runs less than its last.
func (r Retried) BestTasks(work float64, most int) (tasks int, elapsed float64) {
	type span struct {
		after, last int
		wait        float64 // that of after tasks
	}
	first := r.meanLongest(1)
	tasks, elapsed = 1, first+work
	for spans := []span{{1, most, first}}; len(spans) > 0; spans = spans[1:] {
		s := spans[0]
		if s.after >= s.last || s.wait+work/float64(s.last) >= elapsed {
			continue
		}
		n := (s.after + s.last + 1) / 2
		wait := r.meanLongest(n)
		if e := wait + work/float64(n); e < elapsed {
			tasks, elapsed = n, e
		}
		spans = append(spans, span{s.after, n - 1, s.wait}, span{n, s.last, wait})
	}
	return tasks, elapsed
}
