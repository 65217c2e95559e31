package info

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/coproc"
)

const (
	// monitorsAtOnce is how many hosts a MAD is asked about at one time.
	monitorsAtOnce = 16
	// madTimeout stands in for the deadline of a context that has none.
	madTimeout = time.Minute
)

// A MAD is a [Source] that asks a program in GridWay's information protocol.
type MAD struct {
	program *coproc.MAD
	// listedBy is the process that has last answered DISCOVER. Another may not know the
	// hosts until it has too.
	listedBy *coproc.Process
	hosts    map[string]*madHost

	mu       sync.Mutex
	warnings []string
}

type madHost struct {
	id    int
	draft host.Draft
}

// NewMAD returns the source that runs program, from its first use, with args as its one
// argument.
func NewMAD(program, args string) *MAD {
	m := &MAD{}
	m.program = coproc.New(coproc.Config{Protocol: coproc.Information, Program: program, Args: args, Warn: m.warn})
	return m
}

func (m *MAD) warn(warning string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.warnings = append(m.warnings, warning)
}

// Discover asks for the hosts, and then about each.
func (m *MAD) Discover(ctx context.Context) (Answer, error) {
	ctx, limit, cancel := withinTime(ctx)
	defer cancel()
	p, err := m.program.Process(ctx)
	if err != nil {
		return Answer{}, err
	}
	listed, err := m.list(ctx, p, limit)
	if err != nil {
		return Answer{}, err
	}
	names, refused := m.enter(listed)
	answer, err := m.describe(ctx, p, names, limit)
	answer.Warnings = append(answer.Warnings, refused...)
	return answer, err
}

// Monitor asks about each of the hosts that the last discovery found.
func (m *MAD) Monitor(ctx context.Context, hosts []string) (Answer, error) {
	ctx, limit, cancel := withinTime(ctx)
	defer cancel()
	p, err := m.program.Process(ctx)
	if err != nil {
		return Answer{}, err
	}
	if p != m.listedBy {
		listed, err := m.list(ctx, p, limit)
		if err != nil {
			return Answer{}, err
		}
		m.enter(listed)
	}
	return m.describe(ctx, p, slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return m.hosts[name] == nil }), limit)
}

// Close ends the program.
func (m *MAD) Close() { m.program.Close() }

// withinTime shares out the time of a refresh. It ends a little early, so that the hosts
// that have answered count, and one request may take most of it.
func withinTime(ctx context.Context) (_ context.Context, limit time.Duration, _ context.CancelFunc) {
	left := madTimeout
	if deadline, ok := ctx.Deadline(); ok {
		left = time.Until(deadline)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, left*9/10, errors.New("the MAD gave no answer within the source's timeout"))
	return ctx, left * 8 / 10, cancel
}

func (m *MAD) list(ctx context.Context, p *coproc.Process, limit time.Duration) ([]string, error) {
	text, err := p.Call(ctx, coproc.Request{Op: "DISCOVER", Limit: limit})
	names := strings.Fields(text)
	if len(names) > maxHosts { // which also keeps an ID within the five digits that a MAD reads
		return nil, fmt.Errorf("the MAD lists more than the limit of %d hosts", maxHosts)
	}
	if err == nil {
		m.listedBy = p
	}
	return names, err
}

// enter makes the listed hosts the known ones. Those that stay keep their IDs and values.
func (m *MAD) enter(listed []string) (names, refused []string) {
	hosts, taken := map[string]*madHost{}, map[int]bool{}
	for _, name := range listed {
		if h := m.hosts[name]; h != nil {
			taken[h.id] = true
		}
	}
	free := 0
	for _, name := range listed {
		// Many a MAD is a script that puts the name in a command unquoted.
		if err := checkHostName(name); err != nil {
			refused = append(refused, err.Error())
			continue
		}
		if hosts[name] != nil {
			continue
		}
		if hosts[name], names = m.hosts[name], append(names, name); hosts[name] == nil {
			for taken[free] {
				free++
			}
			hosts[name], taken[free] = &madHost{id: free}, true
		}
	}
	m.hosts = hosts
	return names, refused
}

// describe fails only if the MAD has answered for none of the hosts.
func (m *MAD) describe(ctx context.Context, p *coproc.Process, names []string, limit time.Duration) (Answer, error) {
	texts, errs := make([]string, len(names)), make([]error, len(names))
	var asking errgroup.Group
	asking.SetLimit(monitorsAtOnce)
	for i, name := range names {
		asking.Go(func() error {
			texts[i], errs[i] = p.Call(ctx, coproc.Request{Op: "MONITOR", Fields: []string{strconv.Itoa(m.hosts[name].id), name}, Limit: limit})
			return nil
		})
	}
	_ = asking.Wait() // the errors are in errs
	if len(errs) > 0 && (p.Ended() || ctx.Err() != nil) && !slices.Contains(errs, nil) {
		return Answer{}, errs[0]
	}
	var answer Answer
	for i, name := range names {
		answer.Entries = append(answer.Entries, m.hosts[name].update(name, texts[i], errs[i]))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	answer.Warnings = slices.Clone(m.warnings)
	return answer, nil
}

// update merges the reply to a MONITOR, which cannot rename its host.
func (h *madHost) update(name, text string, err error) (e Entry) {
	if err == nil {
		h.draft, err = h.draft.Merge(text)
	}
	e.Host = h.draft.Host()
	if e.Name = name; err != nil {
		e.Trouble = err.Error()
	}
	return e
}
