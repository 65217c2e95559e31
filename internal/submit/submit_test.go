package submit

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/words"
)

func request() client.Request {
	return client.Request{
		Template: client.Template{Command: []string{"run"}, Workdir: "/work", Cores: 2},
		Home:     "/work", Hold: true, Priority: 3, Session: "s", Umask: new(fs.FileMode(0o27)),
	}
}

func split(t testing.TB, text string) []string {
	t.Helper()
	list, err := Split(text)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestApply(t *testing.T) {
	t.Setenv("PASSED", "on")
	for text, change := range map[string]func(*client.Request){
		"":                                func(*client.Request) {},
		"--cores 4 --memory=1G --cores 8": func(r *client.Request) { r.Template.Cores, r.Template.Memory = 8, 1024 },
		"--hold=false -p 010 --session t": func(r *client.Request) { r.Hold, r.Priority, r.Session = false, 10, "t" },
		"--stdout o --stdin i":            func(r *client.Request) { r.Template.StdoutFile, r.Template.StdinFile = new("/work/o"), "/work/i" },
		"--stage --workdir sub":           func(r *client.Request) { r.Template.Workdir = "/work/sub" },
		"--workdir sub --stage":           func(r *client.Request) { r.Template.Workdir = "" },
		"--env PASSED":                    func(r *client.Request) { r.Template.Environment = []client.Variable{{Name: "PASSED", Value: "on"}} },
		"--not-before 2030-01-02T03:04Z":  func(r *client.Request) { r.NotBefore = time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC) },
		"--after 7": func(r *client.Request) {
			r.After = []client.Dependency{{Condition: client.AfterSuccess, Job: new(client.JobID(7))}}
		},
		"--stdin i --input /data/a --as b": func(r *client.Request) {
			r.Template.Workdir, r.Template.StdinFile = "", "i"
			r.Template.InputFiles = []client.Transfer{{Source: "file:///data/a", Target: "b"}}
		},
		"--output 'out.${TASK_ID}'": func(r *client.Request) {
			r.Template.Workdir, r.Template.OutputFiles = "", []client.Transfer{{Source: "out.${TASK_ID}"}}
		},
	} {
		got, want := request(), request()
		change(&want)
		err := Apply(&got, "/work", split(t, text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestApplyRefuses(t *testing.T) {
	mistakes := map[string]string{
		"--cores 4 job.jt":       `"job.jt" is not a flag`,
		"-- ls":                  `"ls" is not a flag`,
		"--coers 4":              "unknown flag: --coers",
		"--cores":                "needs an argument",
		"--cores four":           "not a whole number",
		"-on5":                   "-n works only on the command line",
		"--help":                 "work only on the command line",
		"--max-running 2":        "--max-running is for arrays",
		"--after-each 0":         "--after-each is for arrays",
		"--output o --after ''":  "--after names no job",
		"--preset big":           "--preset cannot be used here",
		"--session 'two words'":  "not a session's name",
		"--not-after 2030-01-02": "is not a time",
	}
	for flag := range strings.FieldsSeq("-t -n -s -i -v --template --tasks --start --increment --each --wait --dry-run --json --verbose") {
		mistakes[flag+" 1"] = flag + " works only on the command line"
	}
	for text, want := range mistakes {
		r := request()
		if err := Apply(&r, "/work", split(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
		if diff := cmp.Diff(request(), r); diff != "" {
			t.Errorf("%s changed the request:\n%s", text, diff)
		}
	}
}

func TestApplyWritesToNothingThatIsShared(t *testing.T) {
	r, array, environment := request(), client.Array{Count: 5}, make([]client.Variable, 1)
	r.Array, r.Template.Environment = &array, environment[:0]
	if err := Apply(&r, "/work", split(t, "--max-running 2 --env A=b")); err != nil {
		t.Fatal(err)
	}
	if r.Array.MaxRunning != 2 || array.MaxRunning != 0 || environment[0].Name != "" {
		t.Errorf("the request has %+v; its maker has %+v and %+v", r.Array, array, environment)
	}
}

func TestApplyFillsInHomeAndUmask(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells the umask")
	}
	defer syscall.Umask(syscall.Umask(0o37))
	var r client.Request
	if err := Apply(&r, "/work", nil); err != nil || r.Home != "/work" || r.Umask == nil || *r.Umask != 0o37 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		" \t\r\n":                       nil,
		"a  b\r\nc \\\n d":              {"a", "b", "c", "d"},
		`'' a"b c"'d' é\ f`:             {"", "ab cd", "é f"},
		`"\"\$\n" '\n"'`:                {`"$\n`, `\n"`},
		"${A} $(b) `c` * ~ #d e>f;g \\": {"${A}", "$(b)", "`c`", "*", "~", "#d", "e>f;g", `\`},
	} {
		if got := split(t, text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{`it's`, `"a\"`} {
		if _, err := Split(text); err == nil {
			t.Errorf("%s passed with an open quote", text)
		}
	}
}

func TestSplitUndoesQuoting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.String()).Draw(t, "words")
		var text string
		for _, word := range want {
			text += words.Quote(word) + " "
		}
		if got, err := Split(text); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: got %q, %v", text, got, err)
		}
	})
}

func TestTimes(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Madrid")
	if err != nil {
		t.Skip(err)
	}
	now := time.Date(2026, 3, 28, 12, 0, 0, 0, zone) // the clocks go forward that night
	for text, want := range map[string]string{
		"18:00":                     "2026-03-28T17:00:00Z",
		"12:00":                     "2026-03-29T10:00:00Z",
		"9:30:15":                   "2026-03-29T07:30:15Z",
		"+90m":                      "2026-03-28T12:30:00Z",
		" 2026-12-25  18:00 ":       "2026-12-25T17:00:00Z",
		"2026-12-25t18:00:00z":      "2026-12-25T18:00:00Z",
		"2026-12-25 18:00:00-05:00": "2026-12-25T23:00:00Z",
	} {
		i, err := parseInstant(text, now)
		if got := i.after(now).UTC().Format(time.RFC3339); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "+", "+1:30", "90m", "-5m", "18", "24:00", "2026-12-25", "2026-02-30 10:00", "0001-01-01T00:00:00Z"} {
		if i, err := parseInstant(text, now); err == nil {
			t.Errorf("%q passed as %v", text, i)
		}
	}
}

func TestANightIsOneNightAtAnyHour(t *testing.T) {
	s := newFlags()
	if err := s.parse(split(t, "--not-after 06:00 --not-before 22:00")); err != nil {
		t.Fatal(err)
	}
	for hour := range 24 {
		var r client.Request
		s.window(&r, time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC))
		if got := r.NotAfter.Sub(r.NotBefore); got != 8*time.Hour {
			t.Errorf("given at %d:00, it lasts %v", hour, got)
		}
	}
}

type presets []client.Preset

func (p presets) Presets(context.Context) ([]client.Preset, error) { return p, nil }

func TestExpand(t *testing.T) {
	daemon := presets{{Name: "big", Flags: []string{"--cores", "8"}}, {Name: "long", Flags: []string{"--walltime=2d"}}}
	got, err := Expand(t.Context(), daemon, split(t, "--cores 2 --preset big -o --input a --as b --preset=long"))
	if want := "--cores 8 --walltime=2d --cores=2 --hold=true --input=a --as=b"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q, %v; want %s", got, err, want)
	}
	// The daemon is nil, since it must not be asked.
	if got, err := Expand(t.Context(), nil, []string{"--name", "--preset"}); err != nil || !slices.Equal(got, []string{"--name=--preset"}) {
		t.Errorf("a flag's value was taken for --preset: %q, %v", got, err)
	}
	_, err = presetFlags(t.Context(), daemon, "bigg")
	if !errors.Is(err, errUnknownPreset) || !strings.Contains(err.Error(), "did you mean big? The presets are big, long") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkApply(b *testing.B) {
	for name, text := range map[string]string{"none": "", "three": "--cores 4 --memory 2G --rank CPU_MHZ"} {
		b.Run(name, func(b *testing.B) {
			for list := split(b, text); b.Loop(); {
				if err := Apply(new(request()), "/work", list); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
