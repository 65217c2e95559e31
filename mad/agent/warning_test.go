package agent

import (
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

func TestOnlySomeSystemsWarnBySignal(t *testing.T) {
	listen := func(kind string) (ended <-chan struct{}) {
		system, err := batch.New(kind, batch.Settings{})
		must(t, err)
		warned, stop := absorbWarnings(t.Context(), system, false)
		t.Cleanup(stop)
		return warned.Done()
	}
	slurm, oar := listen("slurm"), listen("oar")
	must(t, syscall.Kill(os.Getpid(), killWarning))
	<-oar
	if chans.Closed(slurm) || signal.Ignored(killWarning) {
		t.Error("the signal is not left to the user of a Slurm job")
	}
}
