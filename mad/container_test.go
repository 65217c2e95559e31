package mad

import (
	"errors"
	"testing"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func hostWithDocker() *host.Host {
	return &host.Host{Queues: []host.Queue{{Name: "q", Attributes: host.Attributes{host.ContainerRuntimes: host.Text("docker")}}}}
}

func TestOlderAgentGetsNoContainer(t *testing.T) {
	for _, current := range []bool{true, false} {
		h, task := hostWithDocker(), &wire.Task{Queue: "q", Container: "ubuntu"}
		h.Attributes = host.Attributes{host.ContainerRuntimes: host.Text("podman")}
		withdrawRuntimes(h, wire.Welcome{Containers: current})
		if err := contain(task, &job.Template{Container: "ubuntu"}, h); (err == nil) != current || current && task.Runtime != job.Podman {
			t.Errorf("with a current agent %t: got %q, %v", current, task.Runtime, err)
		}
	}
}

func TestImageFromAVariableIsChecked(t *testing.T) {
	for image, cause := range map[string]string{"ubuntu": "", "": "bad CONTAINER", "--privileged": "bad CONTAINER", "a.sif": "no container runtime"} {
		var got string
		if fault, ok := errors.AsType[*job.Fault](contain(&wire.Task{Queue: "q", Container: image}, &job.Template{Container: "${image}"}, hostWithDocker())); ok {
			got = fault.Cause
		}
		if got != cause {
			t.Errorf("%q: got %q, want %q", image, got, cause)
		}
	}
}
