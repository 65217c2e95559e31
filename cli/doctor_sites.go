package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/tell"
)

// workdirNeeds is the room below which an agent makes its jobs wait.
const workdirNeeds = 1 << 20

// stepAdvice says what to do about a site whose set-up has failed at a step.
var stepAdvice = map[host.Step]string{
	host.StepInstall:  "Do as that says, or give the site a workdir that you alone can write, then",
	host.StepStart:    "See that the site's workdir has room and can run programs, then",
	host.StepSetup:    "Correct the site in config.yaml and run gw reload, then",
	host.StepDescribe: "See that the batch system answers, and that the site's setup puts its commands in PATH, then",
}

func siteCommand(verb, site string) string { return commandLine("gw", "site", verb, site) }

// judgeSites gives each site its lines, but only one to all that a directory merely lists.
func (s symptoms) judgeSites() (found []finding) {
	switch {
	case s.status == nil:
		again := commandLine(append([]string{"gw", "doctor"}, s.chosen...)...)
		return []finding{checkSite.is(sevSkipped, "only a daemon can check the sites, their credentials and their clocks").next("With one running, look again", "gw host && "+again)}
	case s.hostsErr != nil:
		return []finding{checkSite.is(sevFault, "the sites cannot be listed: "+s.hostsErr.Error()).next("Try again with", "gw host")}
	}
	for _, source := range s.sources {
		found = append(found, judgeSource(source))
	}
	measured := map[string]client.HostVitals{}
	for _, v := range s.siteVitals.Hosts {
		measured[v.Name] = v
	}
	var dozing, closed []string
	for _, h := range s.hosts {
		switch v := measured[h.Name]; {
		case v.Dozes && !s.named():
			dozing = append(dozing, h.Name)
		case h.State == client.HostUnreachable && len(h.Listings) > 0 && !s.named():
			closed = append(closed, h.Name)
		default:
			found = append(found, judgeHost(h, v)...)
		}
	}
	if len(dozing) > 0 {
		found = append(found, checkSite.is(sevSkipped, fmt.Sprintf("%s left to doze: %s", tell.Plural(len(dozing), "discovered site"), few(dozing))).
			next("To wake and try one", siteCommand("check", dozing[0])))
	}
	if len(closed) > 0 {
		found = append(found, checkSite.is(sevSkipped, fmt.Sprintf("%s out of reach: %s", tell.Plural(len(closed), "discovered site"), few(closed))).
			next("To see why", commandLine("gw", "host", closed[0])))
	}
	// An administrator, as root is, need not be one who runs jobs.
	if errors.Is(s.sitesErr, client.Denied) && !s.status.Admin {
		found = append(found, checkSite.is(sevFault, s.sitesErr.Error()).next("Ask an administrator; this shows your terms", "gw user"))
	} else if s.sitesErr != nil {
		found = append(found, checkSite.is(sevSkipped, "their disks and clocks cannot be measured: "+s.sitesErr.Error()))
	}
	return found
}

func judgeSource(s client.Source) finding {
	if s.Error != "" {
		return checkSource.is(sevWarning, fmt.Sprintf("%s does not answer, and %s of it are kept: %s", s.Name, tell.Plural(s.Hosts, "host"), tell.OneLine(s.Error))).
			next("If its entry in config.yaml is wrong, correct that, then", "gw reload")
	}
	return checkSource.is(sevOK, s.Name+" lists "+tell.Plural(s.Hosts, "host"))
}

func judgeHost(h client.Host, v client.HostVitals) []finding {
	found := []finding{judgeHostState(h, v)}
	if trouble := pilotTrouble(h); trouble != "" {
		found = append(found, checkPilots.is(sevWarning, trouble).next("Mend that, then", siteCommand("check", h.Name)))
	}
	switch way := sshWay(v.SSH); {
	case v.Disk != nil:
		found = append(found, judgeSpace(*v.Disk, workdirNeeds, way))
		if v.Clock != nil && len(way) > 0 {
			found = append(found, judgeClock(checkClock, "the site's", "the daemon's", *v.Clock, way))
		}
		found = append(found, judgeFileClock(*v.Disk, way)...)
	case v.Error != "" && found[0].Verdict == sevOK:
		found = append(found, checkSpace.is(sevSkipped, v.Error))
	}
	for i := range found {
		found[i].Site = h.Name
	}
	return found
}

func judgeHostState(h client.Host, v client.HostVitals) finding {
	check, said := siteCommand("check", h.Name), cmp.Or(tell.Trouble(h), "it has not answered yet")
	is := func(verdict severity) finding { return checkSite.is(verdict, string(h.State)+": "+said) }
	switch h.State {
	case client.HostNeedsLogin:
		return is(sevFault).next("Log in, on the daemon's machine", siteCommand("login", h.Name))
	case client.HostPaused:
		return checkSite.is(sevFault, "paused, for want of a credential").next(renewal(h.Error))
	case client.HostDown:
		if step := host.Step(h.Step); step == host.StepConnect && len(v.SSH) > 0 {
			return is(sevFault).next("Make this work with no prompt", sshWay(v.SSH).run("true")+" && "+check)
		}
		return is(sevFault).next(cmp.Or(stepAdvice[host.Step(h.Step)], "Set it up afresh"), check)
	case client.HostConnecting:
		return is(sevWarning).next("See which step takes the time", check)
	case client.HostBanned:
		return is(sevWarning).next("Mend that, then lift the ban", check)
	case client.HostFull:
		return is(sevWarning).next("That passes as jobs there end; follow it with", commandLine("gw", "host", h.Name))
	case client.HostDrained:
		return checkSite.is(sevWarning, "drained, so it gets no jobs").next("Open it again", siteCommand("resume", h.Name))
	case client.HostUnreachable:
		return is(sevSkipped)
	case client.HostIdle:
		return checkSite.is(sevSkipped, "no user's drivers are in touch with it; a user who submits jobs can check it")
	}
	open := slices.DeleteFunc(slices.Clone(h.Queues), func(q client.Queue) bool {
		return q.Denied != "" || !host.Starts(q.Attributes[host.QueueStatus].Text)
	})
	switch {
	case v.Dozes:
		return checkSite.is(sevSkipped, "it dozes, and is not woken").next("To wake and try it", check)
	case v.Silent:
		return checkSite.is(sevWarning, "it was up, but "+v.Error).next("Connect afresh", check)
	case len(open) == 0:
		return checkSite.is(sevWarning, "up, but no queue there starts your jobs").next("See the queues", commandLine("gw", "host", h.Name))
	}
	return checkSite.is(sevOK, fmt.Sprintf("up: %s, with %s", h.Driver, tell.Plural(len(open), "open queue")))
}
