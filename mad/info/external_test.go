package info

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/host"
)

// scriptedMAD returns a MAD that lists the hosts, runs monitor for each MONITOR, and logs
// the lines that it gets.
func scriptedMAD(t *testing.T, hosts, monitor string) (m *MAD, log func() string) {
	path := filepath.Join(t.TempDir(), "mad")
	script := `#!/bin/sh
echo "$# <$1>" >>"$0.log"
while read -r op id host rest; do
	echo "$op $id $host $rest" >>"$0.log"
	case $op in
	INIT) echo 'INIT - SUCCESS -';;
	DISCOVER) echo 'DISCOVER - SUCCESS ` + hosts + `';;
	MONITOR) ` + monitor + `;;
	esac
done`
	if err := os.WriteFile(path, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	m = NewMAD(path, "-l  hosts")
	t.Cleanup(m.Close)
	return m, func() string {
		text, _ := os.ReadFile(path + ".log")
		return string(text)
	}
}

// The tests of this file write programs, and so do not run beside others that fork.

func TestMADRepliesMerge(t *testing.T) {
	m, log := scriptedMAD(t, "a -oProxyCommand=x $(id) a", `n=$((n+1)); printf 'MONITOR %s ' $id; case $n in
		1) echo 'SUCCESS HOSTNAME="other" CPU_MHZ=1 GONE=1 QUEUE_NAME[3]="q" QUEUE_NODECOUNT[3]=4';;
		2) echo 'SUCCESS CPU_MHZ=9 ARCH="open';;
		3) echo 'FAILURE no route';;
		4) echo 'SUCCESS GONE= QUEUE_FREENODECOUNT[3]=2';;
		esac`)
	first, err := m.Discover(t.Context())
	if err != nil || len(first.Entries) != 1 || len(first.Warnings) != 2 {
		t.Fatalf("got %+v, %v; want one host and two warnings", first, err)
	}
	var last Answer
	for _, trouble := range []string{"cannot read the value", "no route", ""} {
		last, err = m.Monitor(t.Context(), []string{"a", "$(id)"})
		if err != nil || len(last.Entries) != 1 || !strings.Contains(last.Entries[0].Trouble, trouble) {
			t.Fatalf("got %+v, %v; want the trouble %q", last, err, trouble)
		}
	}
	want := Entry{Host: host.Host{Name: "a", Attributes: host.Attributes{host.CPUMHz: host.Number(1)}, Queues: []host.Queue{
		{Name: "q", Attributes: host.Attributes{host.QueueNodeCount: host.Number(4), host.QueueFreeNodeCount: host.Number(2)}},
	}}}
	if diff := cmp.Diff(want, last.Entries[0]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if e := first.Entries[0]; len(e.Attributes) != 2 || len(e.Queues[0].Attributes) != 1 {
		t.Errorf("the first answer has changed to %+v", e)
	}
	if diff := cmp.Diff("1 <-l  hosts>\nINIT - - -\nDISCOVER - - -\n"+strings.Repeat("MONITOR 0 a -\n", 4), log()); diff != "" {
		t.Errorf("what the MAD got (-want +got):\n%s", diff)
	}
}

func TestMADHangsOnOneHost(t *testing.T) {
	m, log := scriptedMAD(t, "dead live", `[ $host = live ] && echo "MONITOR $id SUCCESS CPU_MHZ=1"`)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	a, err := m.Discover(ctx)
	if err != nil || len(a.Entries) != 2 || !strings.Contains(a.Entries[0].Trouble, "no answer") || a.Entries[1].Trouble != "" {
		t.Fatalf("got %+v, %v; want trouble with the first host alone", a, err)
	}
	<-ctx.Done()
	if a, err = m.Monitor(t.Context(), []string{"live"}); err != nil || a.Entries[0].Trouble != "" || strings.Count(log(), "DISCOVER") != 2 {
		t.Errorf("got %+v, %v after\n%s; want an answer from a new process that has listed its hosts", a, err, log())
	}
}

func TestMADThatDiesSaysNothing(t *testing.T) {
	m, _ := scriptedMAD(t, "a b", `echo broken >&2; exit 1`)
	if a, err := m.Discover(t.Context()); err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %+v, %v; want an error in its words", a, err)
	}
}
