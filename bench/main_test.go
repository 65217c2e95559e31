package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

// A group is the rows that come from one set-up.
type group struct {
	name    string
	measure func(*bench)
}

var groups = []group{
	{"local-discarded", discarded.locally},
	{"local-staged", staged.locally},
	{"peers", peers},
	{"ssh-discarded", discarded.overSSH},
	{"ssh-staged", staged.overSSH},
	{"file", largeFile},
	{"file-wire", largeFileByWire},
	{"warm", warm},
	{"chain", chain},
	{"drmaa", runAndWait},
	{"array", array},
	{"dashboard", dashboard},
	{"backlog", backlog},
	{"shared-calls", sharedCalls},
	{"shared-tasks", sharedTasks},
	{"cycle", cycle},
	{"idle", idle},
	{"more-tasks", moreTasks},
	{"more-hosts", moreHosts},
	{"bdii", directory},
	{"flow-trivial", trivialFlow},
	{"flow-pipelining", pipelining},
	{"flow-grouping", grouping},
	{"flow-dag", largeDAG},
	{"pilots-cold", coldPilots},
	{"pilots-up", runningPilots},
	{"pilots-simulated", simulatedPilots},
	{"learning", secondArray},
}

func TestMain(m *testing.M) {
	if dir := os.Getenv(badgerVariable); dir != "" {
		os.Exit(beIdleBadger(dir))
	}
	flag.Parse()
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

// buildAndRun builds gw before the tests move to their private network, from
// which no module could be fetched.
func buildAndRun(m *testing.M) (status int, err error) {
	if *gwFlag != "" {
		return testbed.Main(m), nil
	}
	dir, err := os.MkdirTemp("", "gw")
	if err != nil {
		return 1, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	*gwFlag = filepath.Join(dir, "gw")
	if err := goTool(context.Background(), "build", "-o", *gwFlag, module+"/cmd/gw"); err != nil {
		return 1, err
	}
	os.Args = append(os.Args, "-gw", *gwFlag) // testbed.Main runs this command line again
	return testbed.Main(m), nil
}

// TestTable fails if any work was not done in full, and never for its timing.
func TestTable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmarks need Linux")
	}
	file, shrink, rounds := os.Getenv(tableVariable), *shrinkFlag, *roundsFlag
	if file == "" {
		file, shrink, rounds = filepath.Join(t.TempDir(), "table.md"), 500, 1
	}
	var rows table
	for _, g := range chosenGroups(t) {
		t.Run(g.name, func(t *testing.T) {
			fmt.Println("Measuring", g.name)
			b := &bench{T: t, shrink: shrink, rounds: rounds}
			defer func() { rows = append(rows, b.rows...) }()
			g.measure(b)
		})
	}
	heading := fmt.Sprintf("%s/%s, %d cores, %s; -shrink %d -rounds %d", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), shrink, rounds)
	if err := os.WriteFile(file, fmt.Appendf(nil, "%s\n\n%s", heading, rows), 0o600); err != nil {
		t.Fatal(err)
	}
}

func chosenGroups(t *testing.T) []group {
	pattern := regexp.MustCompile(*rowsFlag)
	var names []string
	chosen := slices.DeleteFunc(slices.Clone(groups), func(g group) bool {
		names = append(names, g.name)
		return !pattern.MatchString(g.name)
	})
	if len(chosen) == 0 {
		t.Fatalf("-rows %q matches none of %v", pattern, names)
	}
	return chosen
}
