package engine

// A Tally counts jobs. Blocked is a part of Held, and Failed includes the jobs
// that are done with an exit code other than 0.
type Tally struct {
	Total     int `json:"total,omitempty"`
	Pending   int `json:"pending,omitempty"`
	Held      int `json:"held,omitempty"`
	Blocked   int `json:"blocked,omitempty"`
	Staging   int `json:"staging,omitempty"`
	Queued    int `json:"queued,omitempty"`
	Running   int `json:"running,omitempty"`
	Migrating int `json:"migrating,omitempty"`
	Stopped   int `json:"stopped,omitempty"`
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Killed    int `json:"killed,omitempty"`
}

// Settled counts the jobs that a wait need wait for no longer.
func (t Tally) Settled() int { return t.Succeeded + t.Failed + t.Killed + t.Blocked }

// Plus returns t with sign times u added.
func (t Tally) Plus(sign int, u Tally) Tally {
	return Tally{
		t.Total + sign*u.Total, t.Pending + sign*u.Pending, t.Held + sign*u.Held, t.Blocked + sign*u.Blocked,
		t.Staging + sign*u.Staging, t.Queued + sign*u.Queued, t.Running + sign*u.Running,
		t.Migrating + sign*u.Migrating, t.Stopped + sign*u.Stopped,
		t.Succeeded + sign*u.Succeeded, t.Failed + sign*u.Failed, t.Killed + sign*u.Killed,
	}
}

func (c *counts) tally() Tally {
	return Tally{
		Total:     c.sum(0, statuses-1),
		Pending:   int(c[pending]),
		Held:      int(c[waiting] + c[blocked] + c[halted] + c[held] + c[stranded]),
		Blocked:   int(c[blocked] + c[halted]),
		Staging:   int(c[stagingIn] + c[stagingOut]),
		Queued:    int(c[queued]),
		Running:   int(c[running]),
		Migrating: int(c[migrating]),
		Stopped:   int(c[stopped]),
		Succeeded: int(c[succeeded]),
		Failed:    c.failures(),
		Killed:    int(c[killed]),
	}
}
