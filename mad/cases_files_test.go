package mad_test

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
)

// printing returns a command that prints on both streams, which go to the files.
func printing(stdout, stderr string) job.Template {
	t := sh("echo out; echo err >&2; echo again")
	t.StdoutFile, t.StderrFile = &stdout, &stderr
	return t
}

func streams(r *rig) {
	r.write(files{"linked": "-> real", "real": "old"})
	quiet := r.start(job.Template{Executable: "/bin/sh", Arguments: "-c true"})
	apart, joined := r.start(printing("logs/${JOB_ID}.out", "linked")), r.start(printing("both", "./both"))
	discarded := r.start(printing("", "/dev/null"))
	short, long := r.prepare(sh("echo out; echo err >&2")), r.prepare(sh("yes | head -n 500000"))
	long.submission = short.submission
	short.start()
	long.start()

	for a, want := range map[*try][2]string{
		quiet:     {"", ""},
		apart:     {"out\nagain\n", "err\n"},
		joined:    {"out\nerr\nagain\n", ""},
		discarded: {"", ""},
		short:     {"out\n", "err\n"},
		long:      {strings.Repeat("y\n", 500000), ""},
	} {
		a.wantOutput(want[0])
		r.equal("stderr of "+string(a.token), a.log(job.Stderr), want[1])
	}
	r.wantFiles(".", files{
		"stdout.0": "", "stderr.0": "", "logs/1.out": "out\nagain\n", "linked": "-> real", "real": "err\n", "both": "out\nerr\nagain\n",
	})
}

// drain reads a named pipe to its end.
func (r *rig) drain(name string) <-chan string {
	text := make(chan string, 1)
	go func() {
		content, _ := os.ReadFile(r.path(name))
		text <- string(content)
	}()
	return text
}

func streamsToSpecialFiles(r *rig) {
	r.asOwner(func() error { return syscall.Mkfifo(r.path("pipe"), 0o600) })
	r.write(files{"device": "-> /dev/null"})
	piped := r.drain("pipe")
	r.start(printing("pipe", "device")).wantSuccess()
	r.equal("read from the pipe", <-piped, "out\nagain\n")
	for name, want := range map[string]fs.FileMode{"pipe": fs.ModeNamedPipe, "device": fs.ModeDevice | fs.ModeCharDevice} {
		info, err := os.Stat(r.path(name))
		r.must(err)
		r.equal("type of "+name, info.Mode().Type(), want)
	}
}

// The job says what it waits for, and does not keep the daemon from stopping.
func pipeWithNoReader(r *rig) {
	r.asOwner(func() error { return syscall.Mkfifo(r.path("pipe"), 0o600) })
	a := r.start(printing("pipe", ""))
	a.work.Won = a.reach(job.PhasePublish).Outcome
	a.tell(job.Publish)
	testbed.Eventually(r, "the job says why it waits", func() bool { return strings.Contains(a.latest().Note, "no reader") })
	r.restart(a)
	piped := r.drain("pipe")
	a.wantSuccess()
	r.equal("read from the pipe", <-piped, "out\nagain\n")
	r.awaitHost()
}

func logWhileRunning(r *rig) {
	a := r.start(sh("echo first; " + gate + "echo second"))
	a.reach(job.PhaseRunning)
	testbed.Eventually(r, "the first line shows", func() bool { return a.log(job.Stdout) == "first\n" })
	r.equal("stderr", a.log(job.Stderr), "")

	q := a.query(job.Stdout)
	q.Offset, q.Follow = 2, true
	followed, w := io.Pipe()
	go func() { w.CloseWithError(r.set.ReadLog(r.Context(), q, w)) }()
	start := make([]byte, len("rst\n"))
	_, err := io.ReadFull(followed, start)
	r.must(err)
	r.openGate()
	rest, err := io.ReadAll(followed)
	r.must(err)
	r.equal("followed", string(start)+string(rest), "rst\nsecond\n")

	q = a.wantSuccess().query(job.Stdout)
	q.Offset = 6
	r.equal("from an offset, at home", a.read(q), "second\n")
}

func inputs(r *rig) {
	r.write(files{
		"plain": "1", "deep/file": "2", "old": "3", "moved": "4", "g/a.csv": "5", "g/sub/b.csv": "6", "g/c.txt": "not this",
		"tree/file": "7", "tree/empty/": "", "tree/to-file": "-> ../plain", "tree/to-dir": "-> empty", "tree/broken": "-> nowhere",
		"linked": "-> deep", "by-url": "8", "stdin": "9", "tool": "#!/bin/sh\ncat",
	})
	r.must(os.Chmod(r.path("tool"), 0o755))
	t := sh(`./tool >piped && rm tool stdin && cp -RP . "$GW_JOB_HOME/seen" && echo changed >plain`)
	t.StdinFile = "stdin"
	t.InputFiles = transfers("plain", "deep/file", "old => new/name", "moved => into/", "g/**/*.csv", "g/*.csv => flat",
		"tree", "linked", "file://"+strings.NewReplacer("[", `\[`, "]", `\]`).Replace(r.path("by-u?l")), "tool", "/on/the/site")
	r.start(t).wantSuccess()
	r.wantFiles("seen", files{
		"plain": "1", "deep/file": "2", "new/name": "3", "into/moved": "4", "g/a.csv": "5", "g/sub/b.csv": "6", "flat/a.csv": "5",
		"tree/file": "7", "tree/empty/": "", "tree/to-file": "1", "tree/to-dir": "-> empty", "tree/broken": "-> nowhere",
		"linked/file": "2", "by-url": "8", "piped": "9",
	})

	// The first job's change to its copy has not reached the cache.
	t = sh("cat plain")
	t.InputFiles = transfers("plain")
	r.start(t).wantOutput("1")
}

func outputs(r *rig) {
	r.write(files{"plain": "old", "tree/theirs": "stays"})
	r.start(sh(`mkdir -p deep g/sub tree/empty
		for f in plain deep/file old moved g/a.csv g/sub/b.csv g/c.txt tree/file unasked; do printf $f >$f; done
		ln -s ../plain tree/to-file; ln -s empty tree/to-dir; chmod 755 plain; chmod 555 tree`,
		"plain", "deep/file", "old => new/name.${JOB_ID}", "moved => into/", "g/**/*.csv", "g/*.csv => flat", "tree",
		"old => "+r.path("absolute"),
	)).wantSuccess()
	r.wantFiles(".", files{
		"plain": "plain", "deep/file": "deep/file", "new/name.0": "old", "absolute": "old", "into/moved": "moved",
		"g/a.csv": "g/a.csv", "g/sub/b.csv": "g/sub/b.csv", "flat/a.csv": "g/a.csv",
		"tree/theirs": "stays", "tree/file": "tree/file", "tree/empty/": "", "tree/to-file": "plain", "tree/to-dir": "-> empty",
	})
	info, err := os.Stat(r.path("plain"))
	r.must(err)
	r.equal("the executable bit", info.Mode()&0o100, fs.FileMode(0o100))
}

func awkwardNames(r *rig) {
	name := "-é 'a' \"b\" $c *[d] {e,f} \\\n" + strings.Repeat("long", 30)
	r.write(files{name: "named ", name + ".d/" + name + ".1": "matched ", "in[1]": "piped", "run[1]": `cat -- "$1" "$1.d/$1.1" - >"$1.out"`})
	a := r.prepare(job.Template{
		Command: []string{"./run[1]", "${x}"}, StdinFile: "in[1]",
		InputFiles: transfers("${x}", "${x}.d/${x}.*"), OutputFiles: transfers("${x}.out => back/${x}", "${x}.o* => back"),
	})
	a.work.Variables.Columns, a.work.Variables.Row = []string{"x"}, []string{name}
	a.start().wantSuccess()
	r.wantFiles("back", files{name: "named matched piped", name + ".out": "named matched piped"})
}

func missingFiles(r *rig) {
	t := sh(note)
	t.InputFiles = transfers("absent")
	input := r.start(t)
	t.InputFiles = transfers("*.absent")
	glob := r.start(t)
	outside := r.start(sh(note, "../order"))
	output := r.start(sh("echo made >made; mkfifo pipe; echo why >&2; exit 2", "absent", "made", "*.absent", "made/below", "pipe"))

	input.wantFault(job.BlameJob, "missing input", "absent")
	glob.wantFault(job.BlameJob, "missing input", "*.absent")
	outside.wantFault(job.BlameJob, "bad output name", "../order")
	output.wantFault(job.BlameJob, "missing output", "absent, *.absent, made/below, pipe")
	r.equal("stderr", output.log(job.Stderr), "why\n")
	r.wantFiles(".", files{"made": "made\n"})
}

func nothingBeforePublish(r *rig) {
	r.write(files{"result": "old\n"})
	t := sh("echo ${JOB_ID} | tee result", "result")
	t.StdoutFile = new("stdout")
	loser, winner := r.start(t), r.start(t)
	loser.reach(job.PhasePublish)
	winner.reach(job.PhasePublish)
	r.equal("result", r.awaitFile("result"), "old\n")
	visible, err := fs.Glob(os.DirFS(r.home), "[^.]*")
	r.must(err)
	r.equal("visible files", visible, []string{"result"})

	winner.wantSuccess()
	loser.tell(job.Forget)
	testbed.Eventually(r, "the loser's files are gone", func() bool { return len(find(r.home, "*"+string(loser.token))) == 0 })
	r.wantFiles(".", files{"result": "1\n", "stdout": "1\n"})
}

func unwritableTarget(r *rig) {
	r.write(files{"file": "", "directory/": ""})
	const script = note + "echo precious >out"
	atFetch, atPublish := r.start(sh(script, "out => file/out")), r.start(sh(script, "out => directory"))
	for _, a := range []*try{atFetch, atPublish} {
		a.wantFault(job.BlameJob, "cannot write an output", "stay for a week")
		a.wantKept("precious\n")
	}
	r.wantFiles(".", files{"file": "", "directory/": "", "runs": "ran\nran\n"})
}

// wantKept forgets an attempt, and checks that its output "out" is where its fault says.
func (a *try) wantKept(want string) {
	a.Helper()
	_, kept, _ := strings.Cut(a.end().Fault.Detail, "on there, in ")
	a.tell(job.Forget)
	a.rig.start(sh("true")).wantSuccess() // requests are obeyed in order
	out := "/work/out"
	if a.piloted || a.site.FileTransfer { // of a directory on its node, only the outputs are left
		out = "/outputs/0"
	}
	said, err := exec.CommandContext(a.Context(), "find", kept+out, "-type", "f", "-exec", "cat", "{}", "+").Output()
	a.must(err)
	a.equal("what is kept", string(said), want)
}

func sharedInput(r *rig) {
	task := func(index, generation int) *try {
		t := sh("cat shared own.*")
		t.InputFiles = transfers("shared", "own.${TASK_ID}")
		a := r.prepare(t)
		a.submission, a.work.Generation = 0, generation
		a.work.Variables.ArrayID, a.work.Variables.TaskID, a.work.Variables.TotalTasks = 0, index, 3
		return a.start()
	}
	r.write(files{"shared": "first ", "own.0": "0", "own.1": "early"})
	first := task(0, 0)
	first.wantOutput("first 0")

	// With no copy left on this side, only the site's can give the first version.
	r.write(files{"shared": "second ", "own.1": "1"})
	copies := find(r.options.Dir, "copy*")
	r.equal("copies of the shared input", len(copies), 1)
	r.must(os.Remove(filepath.Join(r.options.Dir, copies[0])))
	r.restart(first)
	task(1, 0).wantOutput("first 1")
	task(1, 1).wantOutput("second 1")

	first.tell(job.Retire)
	testbed.Eventually(r, "the snapshots are gone", func() bool { return len(find(filepath.Join(r.options.Dir, "inputs"), "*")) == 0 })
}
