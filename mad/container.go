package mad

import (
	"path/filepath"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// contain completes a task that names an image with the runtime that h has for it, and
// with the image's path there. An error is a [*job.Fault].
func contain(task *wire.Task, t *job.Template, h *host.Host) (err error) {
	c := t.Containment()
	if c.Image == "" {
		return nil
	}
	// Its variables may have made it anything, even empty.
	c.Image = job.Image(task.Container)
	if err := c.Image.Check(); err != nil {
		return job.NewFault(job.BlameJob, "bad CONTAINER", err)
	}
	list, ok := h.Attributes[host.ContainerRuntimes]
	if q := h.Queue(task.Queue); q != nil && !ok {
		list = q.Attributes[host.ContainerRuntimes]
	}
	if task.Runtime, err = c.Choose(list.Text); err != nil {
		return job.NewFault(job.BlameJob, "no container runtime", err)
	}
	if c.Image.IsPath() {
		if task.Container = companion(t, task.Container); !filepath.IsAbs(task.Container) {
			task.Container = "./" + filepath.Clean(task.Container)
		}
	}
	return nil
}

// withdrawRuntimes keeps jobs with an image from an agent that would run them without
// it. Such an agent repeats a configured attribute like any other.
func withdrawRuntimes(h *host.Host, w wire.Welcome) {
	if w.Containers {
		return
	}
	delete(h.Attributes, host.ContainerRuntimes)
	for _, q := range h.Queues {
		delete(q.Attributes, host.ContainerRuntimes)
	}
}
