package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

var allContainers = flag.Bool("containers", false, "test Docker too, and every runtime in Slurm behind SSH")

// A boxed is a user whose one site has one runtime.
type boxed struct {
	*user
	site    *site
	runtime *testbed.Runtime
	// image is the flag that asks for the runtime's image.
	image string
}

func newBoxed(t *testing.T, s *site, runtime string) boxed {
	t.Helper()
	r := testbed.Containers(t, runtime)
	s.Setup, s.SharedPaths = r.Setup, []string{"/"}
	s.Attributes = append(s.Attributes, "CONTAINER_RUNTIMES="+runtime)
	t.Cleanup(func() {
		testbed.Eventually(t, "no container is left", func() bool { return len(r.Left()) == 0 })
	})
	return boxed{newUser(t, s), s, r, "--container=" + r.Image}
}

func inEveryRuntime(t *testing.T, test func(t *testing.T, b boxed)) {
	t.Helper()
	t.Parallel()
	runtimes := []string{"apptainer", "podman"}
	if *allContainers {
		runtimes = append(runtimes, "docker")
	}
	for _, name := range runtimes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newBoxed(t, localSite("there", 4), name))
		})
		if *allContainers {
			t.Run(name+"-in-slurm", func(t *testing.T) {
				t.Parallel()
				test(t, newBoxed(t, slurmSite(t, "there").behindSSH(t), name))
			})
		}
	}
}

// start runs a script in place, and after it a loop that ticks until the gate opens. A
// child of the script's only sleeps.
func (b boxed) start(script string) (k ticker, child *process.Process) {
	b.t.Helper()
	id := b.submit(b.image, "--", "sh", "-c",
		script+"\nsleep 600 & echo $! >child; echo $$ >pid; until [ -e open ]; do echo >>ticks; sleep 0.05; done")
	testbed.Eventually(b.t, "the job ticks", func() bool { return b.read("ticks") != "" })
	b.awaitState(id, client.Running)
	named := func(file string) *process.Process {
		pid, err := strconv.ParseInt(strings.TrimSpace(b.read(file)), 10, 32)
		must(b.t, err)
		return &process.Process{Pid: int32(pid)}
	}
	api, err := client.New(client.Options{Home: b.state})
	must(b.t, err)
	b.t.Cleanup(api.Close)
	return ticker{b.user, api, b.jobs(id)[0].ID, named("pid")}, named("child")
}

func (b boxed) awaitGone(processes ...*process.Process) {
	b.t.Helper()
	testbed.Eventually(b.t, "its processes are gone", func() bool {
		return !slices.ContainsFunc(processes, func(p *process.Process) bool {
			_, err := p.Status()
			return err == nil
		})
	})
}

func finished(j client.Job) bool { return j.State.Finished() }

func TestContainerGetsTheJobAsItIs(t *testing.T) {
	inEveryRuntime(t, func(t *testing.T, b boxed) {
		b.dir = filepath.Join(b.dir, awkward+",a:b=c")
		b.write("job.sh", printArgs+`printf '<%s>' "$VALUE" "$GW_HOSTNAME" "${SITE-none}" "$(id -u)" "$(cat)"
			ls /in-image >&2; echo "$PATH" >&2; cp in out`)
		b.write("in", "payload")
		args := []string{awkward, "", "*", "--rm", "$(id)"}
		want := fmt.Sprintf("<%s><%s><there><none><%d><payload>", strings.Join(args, "><"), awkward, os.Getuid())
		for way, flags := range map[string][]string{"in place": nil, "staged": {"--input=in", "--output=out"}} {
			r := b.try(slices.Concat([]string{"submit", "--wait", b.image, "--stdin=in", "--env", "VALUE=" + awkward}, flags, []string{"--", "./job.sh"}, args)...)
			if r.status != 0 || r.stdout != want || !strings.Contains(r.stderr, "/in-image\n") || strings.Contains(r.stderr, os.Getenv("PATH")) {
				t.Errorf("%s: got %+v, want %q", way, r, want)
			}
			b.wantFile("out", "payload")
			must(t, os.Remove(b.path("out")))
		}

		b.write("wrap.sh", "#!/bin/sh\nls /in-image; \"$@\"\n")
		b.write("job.jt", "EXECUTABLE = /bin/sh\nARGUMENTS = -c 'echo $PATH'\nENVIRONMENT = PATH=/bin:/own\nWRAPPER = wrap.sh\nSTDOUT_FILE = said\nCONTAINER = "+b.runtime.Image)
		b.gw("wait", b.submit("job.jt"))
		b.wantFile("said", "/in-image\n.:/bin:/own\n")
	})
}

func TestContainerFailureIsNotTheProgramsExit(t *testing.T) {
	inEveryRuntime(t, func(t *testing.T, b boxed) {
		for _, code := range []int{3, 125, 127, 255} {
			id := b.sh(fmt.Sprint("sleep 600 & exit ", code), b.image)
			b.fails("wait", id)
			if j := b.jobs(id)[0]; j.State != client.Done || j.ExitCode == nil || *j.ExitCode != code {
				t.Errorf("exit %d ended as %+v", code, j)
			}
		}
		registry := httptest.NewServer(http.NotFoundHandler())
		defer registry.Close()
		for absent, words := range map[string][]string{
			"no-image":   {"--container=" + registry.Listener.Addr().String() + "/no-image", "--", "true"},
			"no-program": {b.image, "--", "no-program"},
		} {
			id := b.submit(words...)
			b.fails("wait", id)
			wantWords(t, b.gw("why", id), "cannot start the container", absent)
			if j := b.jobs(id)[0]; j.State != client.Failed || j.Attempts != 1 {
				t.Errorf("%s: it ended as %+v", absent, j)
			}
		}
	})
}

func TestContainerIsSuspendedAndKilled(t *testing.T) {
	inEveryRuntime(t, func(t *testing.T, b boxed) {
		k, child := b.start("trap 'echo warned >term' TERM") // it takes SIGKILL to end it
		k.control(client.Suspend)
		k.wantSuspended()
		ticks := b.read("ticks")
		k.control(client.Resume)
		testbed.Eventually(t, "the job ticks again", func() bool { return b.read("ticks") != ticks })
		k.control(client.Kill)
		if j := k.await("has ended", finished); j.State != client.Killed {
			t.Errorf("it ended as %+v", j)
		}
		b.wantFile("term", "warned\n")
		b.awaitGone(k.process, child)
	})
}

func TestContainerEndsAtItsWalltime(t *testing.T) {
	inEveryRuntime(t, func(t *testing.T, b boxed) {
		wantWords(t, b.fails("wait", b.sh("sleep 600", b.image, "--walltime=2s")), "time limit")
	})
}

func TestContainerDiesWithItsAgent(t *testing.T) {
	inEveryRuntime(t, func(_ *testing.T, b boxed) {
		k, child := b.start("")
		b.killAgents(b.site)
		b.awaitGone(k.process, child)
	})
}

func TestContainerSavesItsStateOnce(t *testing.T) {
	inEveryRuntime(t, func(t *testing.T, b boxed) {
		id := b.sh(`[ -e state ] && exec cat state
			trap 'echo saved >>state; told=1' USR1; echo ready
			until [ "$told" ]; do sleep 0.05; done; sleep 0.3`,
			b.image, "--restart-file=state", "--checkpoint-signal=USR1")
		b.says("ready", "logs", id)
		b.gw("stop", id)
		b.awaitState(id, client.Stopped)
		b.gw("resume", id)
		b.gw("wait", id)
		if got := b.gw("logs", id); got != "ready\nsaved\n" {
			t.Errorf("it printed %q", got)
		}
	})
}

func TestContainerFromFiles(t *testing.T) {
	t.Parallel()
	b := newBoxed(t, localSite("there", 4), "apptainer")
	must(t, os.Link(b.runtime.Image, b.path("-my image.sif")))
	must(t, os.CopyFS(b.path("tree"), os.DirFS(b.runtime.Root)))
	for _, flags := range [][]string{
		{"--container=-my image.sif"},
		{"--container=-my image.sif", "--stage"},
		{"--container=file://" + b.runtime.Image, "--stage"},
		{"--container=tree/"},
		{"--container=./tree", "--stage"},
	} {
		b.gw(slices.Concat([]string{"submit", "--wait"}, flags, []string{"--", "ls", "/in-image"})...)
	}
	wantWords(t, b.fails("wait", b.sh("true", "--container=absent.sif")), "missing input")
	wantWords(t, b.fails("submit", "--container=--privileged", "--", "true"), "is not an image")

	got := b.gw("logs", "-f", b.sh("echo $GW_PROCESS /in-*", b.image, "--type=multiple", "--np=2"))
	wantWords(t, got, "0 /in-image", "1 /in-image")
}

func TestContainerRanks(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "there")
	s.MPILauncher = "srun"
	b := newBoxed(t, s, "apptainer")
	got := b.gw("logs", "-f", b.sh("echo $SLURM_PROCID/$GW_NP /in-*", b.image, "--type=mpi", "--np=2"))
	wantWords(t, got, "0/2 /in-image", "1/2 /in-image")
}

func TestContainerNeedsARuntimeThatTakesIt(t *testing.T) {
	t.Parallel()
	s := localSite("there", 1)
	u := newUser(t)
	u.write("bin/docker", "#!/bin/sh\nexit 1\n")
	s.Setup = "PATH=" + u.path("bin")
	u.configure(s)
	u.says("there", "match", `--requirements=CONTAINER_RUNTIMES = "docker"`)
	const why = "CONTAINER: an image that is not in a registry needs apptainer or singularity, and the site has docker"
	r := u.try("submit", "--container=/images/a.sif", "--", "true")
	wantWords(t, r.stderr, why)
	wantWords(t, u.gw("why", strings.TrimSpace(r.stdout)), why)
}
