package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/tell"
	"github.com/gridwright/gridwright/internal/words"
)

// doctorAgain is the next step where the cure is no one command.
const doctorAgain = "gw doctor"

// judgeHome judges the daemon and its state directory.
func (s symptoms) judgeHome() []finding {
	below := slices.Concat(s.judgeConfig(), []finding{s.judgeRights()}, s.judgeStore())
	blocked := slices.ContainsFunc(below, func(f finding) bool { return f.Verdict == sevFault })
	found := []finding{s.judgeDaemon(blocked)}
	if s.status != nil {
		found = append(found, s.judgeVersion())
	}
	found = append(found, below...)
	// On one machine there is one clock.
	if s.clock != nil && s.dir == "" {
		found = append(found, judgeClock(checkClock, "the daemon's", "this machine's", *s.clock, s.daemonsMachine()))
	}
	return found
}

// daemonsMachine returns the way there, which is nil from that machine itself.
func (s symptoms) daemonsMachine() sshWay {
	if s.dir != "" || s.status == nil {
		return nil
	}
	return sshWay{s.status.Node}
}

// judgeDaemon is told whether other checks have found what would keep one from starting.
func (s symptoms) judgeDaemon(blocked bool) finding {
	if s.status == nil {
		return s.judgeAbsence(blocked)
	}
	if errors.Is(s.healthErr, client.Unavailable) {
		return checkDaemon.is(sevFault, s.healthErr.Error()).next("It goes on by itself once its disk is in order; see", s.daemonsMachine().run("df", "-h", s.status.Home))
	}
	return checkDaemon.is(sevOK, fmt.Sprintf("runs on %s as process %d, with %s", s.status.Node, s.status.PID, tell.Plural(s.status.Unfinished, "unfinished job")))
}

func (s symptoms) judgeAbsence(blocked bool) finding {
	f, why := s.files, s.statusErr
	if errors.Is(why, errUnanswered) && s.healthErr != nil {
		why = s.healthErr // the daemon may have said more there
	}
	fault := checkDaemon.is(sevFault, why.Error())
	switch none := errors.Is(why, client.ErrNoDaemon); {
	case errors.Is(why, client.Unauthorized):
		return fault.next("Set "+home.TokenVariable+" to what this prints on the daemon's machine", "gw token create")
	case s.dir == "":
		return fault.next("See that the daemon runs, and check these", "printenv "+home.ServerVariable+" "+home.CAFileVariable)
	case f.elsewhere != nil:
		fault.Detail = f.elsewhere.Error()
		return fault.next("Work on that node", sshWay{f.elsewhere.Node}.run())
	case f.locked:
		if none {
			fault.Detail = "none listens, and none can start while another process holds " + s.dir.Lock() + ": gw admin, or a daemon that is starting or stopping"
		}
		return fault.next("If that lasts, see which process it is", commandLine("fuser", "-v", s.dir.Lock()))
	case f.shared && s.uid != 0:
		return fault.next("Tell its administrator, who can see more with", commandLine("sudo", "env", "GW_HOME="+string(s.dir), "gw", "doctor"))
	case blocked && none: // the cause is the fault, and counts once
		return checkDaemon.is(sevSkipped, "none runs, and none can start until the faults below are mended")
	case blocked:
		return fault.next("Mend the faults below, then", doctorAgain)
	case !none:
		return fault.next("See what it has logged", commandLine("tail", s.dir.Log()))
	case f.shared:
		return fault.next("Start its service, or else", commandLine("env", "GW_HOME="+string(s.dir), "gw", "daemon", "--shared"))
	case f.lastWords != "":
		first, _, _ := strings.Cut(f.lastWords, "\n")
		return checkDaemon.is(sevWarning, fmt.Sprintf("none runs, and the last one said, in %s: %s", s.dir.Stderr(), first)).next("See whether one starts now", "gw host")
	case f.killed:
		return checkDaemon.is(sevWarning, "none runs: the last one was killed, as some machines do at a logout, or the machine was restarted").
			next("Start one, which collects the jobs", "gw host")
	case f.left > 0:
		return checkDaemon.is(sevWarning, "none runs, and the last one left "+tell.Plural(f.left, "unfinished job")).
			next("Start one, which sends and collects the jobs", "gw host")
	}
	return checkDaemon.is(sevOK, "none runs in "+string(s.dir)+", and the next command starts one")
}

func (s symptoms) judgeVersion() finding {
	if s.status.Version == s.version {
		return checkVersion.is(sevOK, s.version+", as the daemon's")
	}
	f := checkVersion.is(sevWarning, fmt.Sprintf("this program is %s, and the daemon %s", s.version, cmp.Or(s.status.Version, "an older one")))
	if s.dir == "" || s.status.Shared {
		return f.next("Install the daemon's version here, or have its administrator restart it after an upgrade; compare with", "gw version")
	}
	return f.next("If this program is the newer, start the daemon afresh, which disturbs no job", "gw daemon stop && gw host")
}

func (s symptoms) judgeConfig() (found []finding) {
	switch {
	case s.vitals == nil:
		return []finding{checkConfig.is(sevSkipped, s.whyNoVitals())}
	case s.vitals.Disk.Hangs:
		return []finding{checkConfig.is(sevSkipped, "its disk does not answer")}
	case s.vitals.Config == nil:
		return []finding{checkConfig.is(sevSkipped, "only an administrator of the daemon can check it")}
	}
	apply := "gw reload"
	if s.status == nil {
		apply = doctorAgain
	}
	switch c := s.vitals.Config; {
	case c.Error != "":
		found = append(found, checkConfig.is(sevFault, c.Error).next("No daemon starts with that. Correct it, then", apply))
	case c.Changed:
		found = append(found, checkConfig.is(sevWarning, "config.yaml has changed since the daemon read it").next("Apply it", apply))
	default:
		found = append(found, checkConfig.is(sevOK, "has no mistake"))
	}
	if s.status != nil {
		for _, doubt := range s.status.Warnings {
			found = append(found, checkConfig.is(sevWarning, doubt).next("Correct it, then", apply))
		}
	}
	return found
}

func (s symptoms) whyNoVitals() string {
	switch {
	case s.files.hangs:
		return "its disk does not answer"
	case s.status != nil && s.vitalsErr != nil:
		return s.vitalsErr.Error()
	}
	return "no daemon answers, and its files are out of your reach"
}

func (s symptoms) judgeRights() finding {
	f, dir := s.files, string(s.dir)
	switch {
	case dir == "":
		return checkRights.is(sevSkipped, "the state directory's owner and mode show only on the daemon's machine")
	case f.hangs:
		return checkRights.is(sevSkipped, "its disk does not answer")
	case f.mode == 0:
		return checkRights.is(sevSkipped, dir+" is not there yet")
	case f.exposure != nil:
		return checkRights.is(sevFault, f.exposure.Error()).next("No shared daemon starts so. Have root mend it; see", commandLine("ls", "-lad", dir, s.dir.SharedMark(), s.dir.Config()))
	case !f.shared && f.owner != s.uid:
		return checkRights.is(sevFault, fmt.Sprintf("%s belongs to user %d, and you are user %d", dir, f.owner, s.uid)).
			next("Have it given to you, or use another", "export GW_HOME=~/.gw-own")
	case !f.mode.IsDir():
		return checkRights.is(sevFault, dir+" is no directory").next("Move it away, or use another", "export GW_HOME=~/.gw-own")
	case f.mode&0o700 != 0o700 && s.uid != 0:
		return checkRights.is(sevFault, fmt.Sprintf("%s has mode %03o, which shuts you out", dir, f.mode.Perm())).next("Open it", commandLine("chmod", "u+rwx", dir))
	case f.mode&0o022 != 0:
		return checkRights.is(sevWarning, "others can write "+dir+", and so run commands as you").next("Close it", commandLine("chmod", "go-w", dir))
	case f.mode&0o011 != 0 && f.storeMode&0o077 != 0:
		return checkRights.is(sevWarning, "others can look into the store, which holds your jobs' environments").next("Close it", commandLine("chmod", "go=", s.dir.Store()))
	}
	return checkRights.is(sevOK, "only its owner can change "+dir)
}

func (s symptoms) judgeStore() []finding {
	way := s.daemonsMachine()
	switch {
	case s.files.hangs:
		return []finding{judgeSpace(client.Disk{Dir: string(s.dir), Hangs: true}, 0, way)}
	case s.vitals == nil:
		return []finding{checkSpace.is(sevSkipped, s.whyNoVitals())}
	}
	disk := s.vitals.Disk
	found := []finding{judgeSpace(disk, s.vitals.NeededBytes, way)}
	if !disk.Hangs {
		found = append(found, judgeFileSystem(disk, way))
	}
	switch f := s.files; {
	case f.damaged:
		found = append(found, checkStore.is(sevFault, f.storeErr.Error()).next("See what is damaged, and how to restore it", "gw admin check"))
	case f.storeErr != nil:
		found = append(found, checkStore.is(sevFault, "it cannot be opened: "+f.storeErr.Error()).next("Mend that, then", doctorAgain))
	case f.glanced:
		found = append(found, checkStore.is(sevOK, "its format is known and its tables open; gw admin check reads every record"))
	}
	return append(found, judgeFileClock(disk, way)...)
}

// An sshWay has the arguments of ssh that lead to a machine. It is empty for this one.
type sshWay []string

// run returns the line that runs a command there, or with no command logs in.
func (w sshWay) run(command ...string) string {
	if len(w) == 0 {
		return commandLine(command...)
	}
	line := append([]string{"ssh"}, w...)
	for _, word := range command {
		line = append(line, words.Quote(word)) // for the shell at the far end
	}
	return commandLine(line...)
}
