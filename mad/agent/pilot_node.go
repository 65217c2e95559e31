package agent

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/grant"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// measure works out what the pilot may use. The user's word comes first, then the batch
// system's, then what was asked of that, and last the kernel's. A limit on memory holds in
// any case, as the kernel kills for it.
func (p *pilotAgent) measure(ctx context.Context, al batch.Allocation, asked job.Resources) {
	began := time.Now()
	cores, memory := grant.Limits()
	m := inspect(ctx, wire.Settings{}, siteEnv{setUp: p.given})
	if al.Handle != "" {
		m.gpus = al.GPUs
	}
	if p.GPUs != nil {
		m.gpus = countOut(m.gpus, *p.GPUs)
	}
	if node, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		m.attributes[host.SizeMemMB] = host.Number(node.Total >> 20)
	}
	granted := job.Resources{
		Cores:    cmp.Or(p.Cores, al.Cores, asked.Cores, cores),
		Memory:   cmp.Or(p.Memory, min(cmp.Or(al.Memory, asked.Memory, memory), cmp.Or(memory, job.MaxMemory))),
		GPUs:     len(m.gpus),
		Walltime: cmp.Or(p.Walltime, job.Seconds(al.Left/time.Second), asked.Walltime),
	}
	if granted.Walltime > 0 {
		p.endsAt, p.margin = began.Add(granted.Walltime.Duration()), pilot.Margin(granted.Walltime)
	}
	p.direct.slots.resize(granted.Cores, m.gpus)
	p.direct.slots.memory = granted.Memory

	a := m.attributes
	describeSystem(a)
	a[host.GPUs] = host.Number(granted.GPUs)
	delete(a, host.NodeCount) // that is the whole site's
	node, _ := os.Hostname()  // a node with no name runs tasks all the same
	p.change(func() {
		p.status = pilot.Status{
			ID: p.dir.id(), State: pilot.Silent, Handle: string(al.Handle), Queue: al.Queue,
			Node: cmp.Or(al.Node, node), Granted: granted, Attributes: a,
		}
	})
}

// fits reports whether the pilot could run a task that takes r, if that started now.
func (p *pilotAgent) fits(r job.Resources) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.current()
	return s.Cause == "" && r.Cores <= s.Granted.Cores && r.GPUs <= s.Granted.GPUs &&
		(s.Granted.Memory == 0 || r.Memory <= s.Granted.Memory) && (p.endsAt.IsZero() || r.Walltime.Duration() <= s.Left)
}

// environment returns what a task would have found in a batch job of its own, less what it
// is granted.
func (p *pilotAgent) environment(site siteEnv, task *wire.Task) []string {
	env := site.forJob(task.Inherit)
	if p.system != nil {
		env = shell.WithoutFunc(env, p.system.Owns)
	}
	return shell.Overlay(p.given, env)
}

// narrow has an order tell its task of its own share of the allocation, and no more.
func (p *pilotAgent) narrow(o *order, gpus []string) {
	var edits []string
	if p.system != nil {
		edits = p.system.Narrow(o.Task.Resources, gpus)
		o.Env = slices.DeleteFunc(shell.Overlay(o.Env, edits), func(v string) bool { return !strings.Contains(v, "=") })
	}
	o.Granted = append(o.Granted, visibleGPUs+"="+cmp.Or(shell.Getenv(edits, visibleGPUs), strings.Join(gpus, ",")))
}
