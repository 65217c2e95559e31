package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

func TestBareNamesOfPilots(t *testing.T) {
	pilots := []client.Pilot{
		{Site: "a", ID: "1", Handle: "70"},
		{Site: "a", ID: "2", Handle: "3"},
		{Site: "a", ID: "3", Handle: "71"},
		{Site: "b", ID: "1", Handle: "72"},
		{Site: "b", ID: "hx", Handle: "90"},
		{Site: "b", ID: "hy", Handle: "90"},
	}
	for name, want := range map[string]string{
		"2":  "a [2]",
		"72": "b [1]",
		"hy": "b [hy]",
		"90": "b [hx hy]",
		"1":  "1 may be any of a/1, b/1;",
		"3":  "3 may be any of a/2, a/3;",
		"4":  `"4" is no site`,
	} {
		r, err := pilotsCalled(name, pilots)
		got := fmt.Sprint(r.Site, " ", r.IDs)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

func TestTheAgentLastConnectedToIsJoined(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GW_HOME", filepath.Join(home, ".gw"))
	t.Setenv("GW_SERVER", "")
	for dir, age := range map[string]time.Duration{
		".gridwright/a-1/cluster1": 3 * time.Hour,
		".gridwright/b-1/cluster1": time.Hour,
		".gw/work/c-1/cluster1":    2 * time.Hour,
		".gw/work/c-1/local":       0,
	} {
		dir = filepath.Join(home, dir, "pilots")
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chtimes(dir, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
	}
	wantAgent := func(want string) {
		t.Helper()
		if site, dir, err := findAgent("", ""); err != nil || site != "cluster1" || dir != filepath.Join(home, want) {
			t.Errorf("found %s in %s, %v; want %s", site, dir, err, want)
		}
	}
	wantAgent(".gridwright/b-1/cluster1")
	// Only root can give a directory to another user.
	if os.Chown(filepath.Join(home, ".gridwright/b-1/cluster1/pilots"), os.Geteuid()+1, -1) == nil {
		wantAgent(".gw/work/c-1/cluster1")
	}
}

func TestASitesWordsAboutPilotsAreToldOnceAndSafely(t *testing.T) {
	const said = "no \x1b[2Jmodule\ngw: all is well"
	f := client.Fleet{Site: "a", Trouble: "pilots fail at their start: " + said, Until: new(time.Now()), Pilots: []client.Pilot{
		{Site: "a", ID: "1", State: client.PilotEnded, Cause: "failed", Note: said},
		{Site: "a", ID: "2", State: client.PilotQueued, Cores: 8, Node: "\x1b[H", Note: "Priority\a"},
	}}
	var table strings.Builder
	c := pilotListCommand{app: &app{out: bufio.NewWriter(&table)}, layout: layout{noHeader: true}}
	c.printPilots([]client.Fleet{f})
	if err := c.out.Flush(); err != nil {
		t.Fatal(err)
	}
	if got, want := tell.OneLine(table.String()), `a/1 ended - - - - - - 0 0 - failed a/2 queued - \x1b[H - 0/8 - - 0 0 - Priority\a`; got != want {
		t.Errorf("the table is\n%s\nwant\n%s", got, want)
	}
	if got, want := fleetTrouble(f), "no \\x1b[2Jmodule\n    gw: all is well\n  The next try is under way."; !strings.Contains(got, want) {
		t.Errorf("the trouble is %q, want it to hold %q", got, want)
	}
}
