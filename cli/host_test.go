package cli

import (
	"testing"

	"github.com/gridwright/gridwright/client"
)

func TestAnOlderDaemonIsKnownByItsHosts(t *testing.T) {
	queues := []client.Queue{{Name: "closed"}, {Name: "default", Slots: 4}}
	for name, c := range map[string]struct {
		host client.Host
		want bool
	}{
		"no size":             {client.Host{Queues: queues}, true},
		"the size of a queue": {client.Host{Queues: queues, Slots: 4}, false},
		"never reached":       {client.Host{}, false},
	} {
		if got := (numberedHost{Host: c.host}).fromOlderDaemon(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
