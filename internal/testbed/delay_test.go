package testbed

import (
	"bytes"
	"crypto/rand"
	"os/exec"
	"testing"
	"time"
)

func TestDelayedKeepsEveryByteAndTakesItsTime(t *testing.T) {
	t.Parallel()
	const roundTrip = 100 * time.Millisecond
	h := SSH(t)
	sent := make([]byte, 1<<20)
	_, _ = rand.Read(sent) // it never fails
	cmd := exec.CommandContext(t.Context(), "ssh", append(h.Delayed(t, roundTrip), h.Destination, "cat")...)
	cmd.Stdin = bytes.NewReader(sent)
	start := time.Now()
	got, err := cmd.Output()
	must(t, err)
	if !bytes.Equal(got, sent) {
		t.Errorf("%d bytes came back, which differ from the %d sent", len(got), len(sent))
	}
	// Only a lower bound, which a slow machine cannot break. The keys, the login, the
	// channel and the data each take a round trip or more.
	if took := time.Since(start); took < 4*roundTrip {
		t.Errorf("it took only %s", took)
	}
}
