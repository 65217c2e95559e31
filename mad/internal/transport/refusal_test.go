package transport

import (
	"testing"

	"github.com/gridwright/gridwright/internal/host"
)

func TestRefused(t *testing.T) {
	for o, want := range map[host.Outage]bool{
		{Step: host.StepConnect, Message: "me@box: Permission denied (publickey)."}:                                   true,
		{Step: host.StepConnect, Message: "Host key verification failed."}:                                            true,
		{Step: host.StepConnect, Message: "Received disconnect from ::1 port 22:2: Too many authentication failures"}: true,
		{Step: host.StepConnect, Message: "ssh: connect to host box port 22: Connection refused"}:                     false,
		{Step: host.StepInstall, Message: "mkdir: Permission denied"}:                                                 false,
	} {
		if got := Refused(&o); got != want {
			t.Errorf("Refused(%+v) = %v", o, got)
		}
	}
}
