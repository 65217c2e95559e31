package agent

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A terse is a site that knows only the memory of its nodes.
type terse struct{}

func (terse) Describe(context.Context) (host.Host, error) {
	return host.Host{Attributes: host.Attributes{}, Queues: []host.Queue{{Name: "q", Attributes: host.Attributes{host.QueueNodeMemMB: host.Number(512)}}}}, nil
}

func TestWhatASiteDoesNotSayIsAbsent(t *testing.T) {
	h, err := describeAsTold(t.Context(), wire.Settings{Site: "ce"}, terse{})
	if diff := cmp.Diff(host.Attributes{host.Hostname: host.Text("ce"), host.SizeMemMB: host.Number(512)}, h.Attributes); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestQueueIDs(t *testing.T) {
	for _, c := range []struct{ contact, lrms, queue, given, want string }{
		{contact: "ce:443/nordugrid", lrms: "slurm", queue: "long", want: "ce:443/nordugrid-slurm-long"},
		{contact: "ce:2119/jobmanager-pbs", lrms: "torque", queue: "long", want: "ce:2119/jobmanager-pbs-long"},
		{contact: "ce:2119/jobmanager-pbs", queue: "long", given: "mine", want: "mine"},
		{contact: "ce:2119/jobmanager-pbs", queue: defaultQueue},
		{contact: "ce:9619/htcondorce", queue: "long"},
	} {
		q := host.Queue{Name: c.queue, Attributes: host.Attributes{}}
		if c.given != "" {
			q.Attributes[host.QueueID] = host.Text(c.given)
		}
		withQueueIDs(host.Host{Attributes: host.Attributes{host.LRMSType: host.Text(c.lrms)}, Queues: []host.Queue{q}}, c.contact)
		if got, has := q.Attributes[host.QueueID]; got.Text != c.want || has != (c.want != "") {
			t.Errorf("%+v: got %q", c, got.Text)
		}
	}
}
