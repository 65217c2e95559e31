package mad

import (
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/mad/internal/wire"
)

// Locate returns the directory of the agent that a set with these options had at a
// site, and the ssh destination, if any, that leads there. If no set has been there from
// o.Dir, or that is empty, the site's work directory is given as WORKDIR.
func Locate(o Options, name string) (ssh, dir string) {
	o.Log = slog.New(slog.DiscardHandler)
	s := &site{set: &Set{Options: o}, name: name}
	if o.Dir != "" {
		s.recall()
	}
	if s.config.Site == "" {
		s.config.Site, s.config.Workdir = name, "WORKDIR"
	}
	t := s.set.target(s.config)
	return t.SSH, path.Join(t.Workdir, t.Dir)
}

// FindAgents returns, by site, the directories of this user's agents that this machine
// sees. It asks no daemon, and so serves a compute node. It looks in the workdirs of the
// sites that set one, and in the defaults of a set whose [Options.Dir] is dir, which may
// be empty. Of several daemons' agents it takes the one last connected to.
func FindAgents(dir string, workdirs map[string]string) map[string]string {
	found, used := map[string]string{}, map[string]time.Time{}
	look := func(workdir, sites string) {
		if rest, ok := strings.CutPrefix(workdir, "~"); ok {
			home, err := os.UserHomeDir()
			if err != nil {
				return
			}
			workdir = filepath.Join(home, rest)
		}
		agents, _ := fs.Glob(os.DirFS(workdir), "*/"+sites) // no site's name has a wildcard
		for _, agent := range agents {
			site, agent := filepath.Base(agent), filepath.Join(workdir, agent)
			if at, ok := AgentUsed(agent); ok && at.After(used[site]) {
				found[site], used[site] = agent, at
			}
		}
	}
	set := &Set{Options: Options{Dir: dir}}
	look(set.target(Site{SSH: "anywhere"}).Workdir, "*")
	if dir != "" {
		look(set.target(Site{}).Workdir, "*")
	}
	for site, workdir := range workdirs {
		look(workdir, site)
	}
	return found
}

// AgentUsed returns when a daemon last connected to the agent whose directory is dir. It
// reports false unless that is an agent of this user's: a pilot runs whatever it is sent.
func AgentUsed(dir string) (time.Time, bool) {
	info, err := os.Stat(filepath.Join(dir, wire.PilotsDir))
	if err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return time.Time{}, false
	}
	return info.ModTime(), true
}
