package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// write saves a configuration in a new directory, with no variable to override it.
func write(t *testing.T, text string) string {
	t.Helper()
	for _, variable := range []string{"GW_LOG_LEVEL", "GW_LOG_MAX_SIZE_MB", "GW_LOG_MAX_FILES", "GW_MIGRATION_LOST_AFTER", "GW_MIGRATION_MONITOR_INTERVAL"} {
		t.Setenv(variable, "")
	}
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path string) Config {
	t.Helper()
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaults(t *testing.T) {
	want := Config{
		Sites: []Site{{Name: "local", Driver: Local, Priority: 1, MPILauncher: "mpirun -np ${NP}", PollInterval: 10 * time.Second, CacheAge: 24 * time.Hour}},
		Log:   Log{Level: slog.LevelInfo, MaxSizeMB: 10, MaxFiles: 3},

		Migration: Migration{MonitorInterval: 10 * time.Second, LostAfter: 30 * time.Minute},
		Hooks:     Hooks{Timeout: time.Minute},
		Policy:    Policy{JobWeights{1, 1, 0, 0.1}, SiteWeights{1, 1, 0, 0}, 48 * time.Hour, 24 * time.Hour, 72 * time.Hour, 0.25, time.Hour, true},
	}
	for form, path := range map[string]string{
		"missing":  filepath.Join(t.TempDir(), "none.yaml"),
		"empty":    write(t, ""),
		"comments": write(t, "---\n# nothing yet\n"),
		"no value": write(t, "sites:\nlog:\nmigration:\n"),
	} {
		if diff := cmp.Diff(want, load(t, path)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", form, diff)
		}
	}
}

const everyKey = `log: {level: debug, max_size_mb: 1, max_files: 7}
migration: {monitor_interval: 0.5, lost_after: 0}
sites:
  - name: 1.10
    slots: 08
    attributes: [CPU_MHZ=3200, OS_VERSION="9.10", Site = my home]
    setup: |
      a
      b
  - name: box
    ssh: me@box
    ssh_options: [-p, 2222]
    workdir: ~/gw
  - &cluster
    name: c1
    driver: slurm
    attributes: ["COST[long]=2"]
    shared_paths: [/project/, /a/../home]
    queues: [short, long]
    env: [http_proxy=a, HTTP_PROXY=b]
    submit_options: [--account=p, -q, low]
    drop_directives: [mem]
    setup: [module purge, module load gcc]
    mpi_launcher: srun
    poll_interval: 30
    cache_age: 1h30m
  - <<: *cluster
    name: c2
    max_jobs: 0
    max_queued: 2
`

func TestEveryKey(t *testing.T) {
	c1 := Site{
		Name: "c1", Driver: Slurm, Attributes: []Attribute{{"long", "COST", "2"}}, SharedPaths: []string{"/project", "/home"},
		Queues: []string{"short", "long"}, Priority: 1, MaxJobs: 200, MaxQueued: 10, Env: []string{"http_proxy=a", "HTTP_PROXY=b"},
		SubmitOptions: []string{"--account=p", "-q", "low"}, DropDirectives: []string{"mem"}, Setup: "module purge\nmodule load gcc",
		MPILauncher: "srun", PollInterval: 30 * time.Second, HoldTimeout: 10 * time.Minute, CacheAge: 90 * time.Minute,
	}
	c2 := c1
	c2.Name, c2.MaxJobs, c2.MaxQueued = "c2", 0, 2
	attributes := []Attribute{{"", "CPU_MHZ", "3200"}, {"", "OS_VERSION", `"9.10"`}, {"", "Site", "my home"}}
	want := Config{Policy: DefaultPolicy(), Hooks: Hooks{Timeout: time.Minute}, Log: Log{slog.LevelDebug, 1, 7}, Migration: Migration{time.Second / 2, 0}, Sites: []Site{
		Site{Name: "1.10", Driver: Local, Slots: 8, Attributes: attributes, Setup: "a\nb\n"}.withDefaults(),
		Site{Name: "box", Driver: SSH, SSH: "me@box", SSHOptions: []string{"-p", "2222"}, Workdir: "~/gw"}.withDefaults(),
		c1, c2,
	}}
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"clean":  everyKey,
		"CRLF":   strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"BOM":    "\ufeff" + everyKey,
		"UTF-16": utf16,
		"case":   strings.NewReplacer("sites", "Sites", "name", "NAME", "slurm", "Slurm", "debug", "DEBUG").Replace(everyKey),
	} {
		if diff := cmp.Diff(want, load(t, write(t, text))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", form, diff)
		}
	}
}

func TestVariablesOverrideTheFile(t *testing.T) {
	path := write(t, "log: {level: debug, max_files: 7}\nmigration: {monitor_interval: 2s, lost_after: 1h}")
	t.Setenv("GW_LOG_LEVEL", "error")
	t.Setenv("GW_LOG_MAX_SIZE_MB", "5")
	if got, want := load(t, path).Log, (Log{slog.LevelError, 5, 7}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	t.Setenv("GW_MIGRATION_LOST_AFTER", "0")
	if got, want := load(t, path).Migration, (Migration{2 * time.Second, 0}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	t.Setenv("GW_LOG_MAX_FILES", "many")
	if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), `GW_LOG_MAX_FILES: "many" is not allowed`) {
		t.Errorf("error %v does not blame the variable", err)
	}
}

func TestASpanIsWrittenAsInATemplate(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "250ms": 250 * time.Millisecond, "1.5d": 36 * time.Hour,
		"10min": 10 * time.Minute, "2:30:00": 150 * time.Minute, "1-12:00:00": 36 * time.Hour,
	} {
		if got, err := span(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	if got, err := span("2:30"); err == nil {
		t.Errorf("2:30, which may mean hours or minutes, was taken as %v", got)
	}
}

func TestMistakes(t *testing.T) {
	const (
		local = "sites:\n  - name: a\n    "
		slurm = "sites:\n  - name: a\n    driver: slurm\n    "
	)
	wantMistakes(t, map[string]string{
		"site:\n  - name: a":       `1: unknown key "site"; did you mean sites?`,
		"\nlog:\n  colour: red":    `3: unknown key "colour"; choose from level, max_files, max_size_mb`,
		"log:\n  level: loud":      `2: log.level: "loud" is not a level`,
		"- name: a":                `1: the configuration cannot be a list`,
		"sites:\n  a:\n    ssh: b": `2: sites cannot be a mapping; write a list`,
		"sites: [a]":               `1: a site cannot be a single value`,
		"sites:\n  - naem: a":      `2: unknown key "naem"; did you mean name?`,
		"sites:\n  - slots: 1":     `2: the site has no name`,
		"sites:\n  - name: a/b":    `2: name: "a/b" cannot name a site`,

		"retention: 30":                     `1: retention: "30" is not a span of time with its unit`,
		"retention: -1h":                    `1: retention: "-1h" is not a span`,
		"retention: 1h2d":                   `1: retention: "1h2d" is not a span`,
		"migration:\n  lost_afte: 1":        `2: unknown key "lost_afte"; did you mean lost_after?`,
		"migration:\n  lost_after: -1m":     `2: migration.lost_after: "-1m" is not a span of time; write it like 90s, 10m or 48h, or 0 for never`,
		"migration:\n  monitor_interval: 0": `2: migration.monitor_interval: "0" is not a span of time above zero`,

		local + "\n  - name: a":                    `4: a site called "a" is already on line 2`,
		local + "Name: b":                          `3: name is already given on line 2`,
		local + "driver: slrum\n    queues: [q]":   `3: driver: "slrum" is not a driver; did you mean slurm?`,
		local + "driver: ssh":                      `3: the driver ssh needs a destination`,
		local + "driver: local\n    ssh: b":        `4: ssh does not apply to the driver local`,
		local + "ssh: -v":                          `3: ssh: "-v" is not a destination`,
		local + "ssh_options: [-v]":                `3: ssh_options does not apply to a site with no ssh`,
		local + "queues: [q]":                      `3: queues does not apply to the driver local`,
		local + "slots: -1":                        `3: slots: "-1" is not allowed`,
		local + "slots: [1]":                       `3: slots cannot be a list`,
		local + "workdir: scratch":                 `3: workdir: "scratch" is not an absolute path`,
		local + "shared_paths:\n    - /a\n    - b": `5: an item of shared_paths: "b" is not an absolute path`,
		local + "poll_interval: soon":              `3: poll_interval: "soon" is not a span of time`,
		local + "cache_age: 0":                     `3: cache_age: "0" is not a span of time above zero`,
		local + "attributes: {A: 1}":               `3: attributes cannot be a mapping; write a list, like [SITE=home`,
		local + "attributes: [A=x,y]":              `3: an item of attributes: "y" is not NAME=value`,
		local + "attributes: [HOSTNAME=b]":         `3: an item of attributes: HOSTNAME is always the name`,
		local + "attributes: [A=1, A=2]":           `3: the attribute A is given twice`,
		local + `attributes: ["A[q]=1"]`:           `3: the attribute A[q]=1 is for a queue that the site does not use`,

		slurm + "slots: 4":                               `4: slots does not apply to the driver slurm`,
		slurm + "max_queued: 0":                          `4: max_queued: "0" is not allowed`,
		slurm + "queues: [a b]":                          `4: an item of queues: "a b" is more than one word`,
		slurm + "env: [PATH]":                            `4: an item of env: "PATH" is not NAME=value`,
		slurm + `submit_options: ["--a\nb"]`:             `4: an item of submit_options: "--a\nb" has a line break`,
		slurm + "submit_options: [--mail-type=END,FAIL]": `4: an item of submit_options: "FAIL" is neither an option`,

		slurm + "attributes: [A[q]=1]\n    max_jobs: 1\n":    `4: not valid YAML`,
		slurm + "queues: [a, b\n    max_jobs: 1\n":           `4: not valid YAML`,
		slurm + "max_jobs: 1\n   queues: [a]\n\n# the end\n": `5: not valid YAML`,
		slurm + "setup: *nothing\n\n\n":                      `4: not valid YAML: unknown anchor`,
		slurm + "setup: \"open\n    max_jobs: 1\n":           `4: not valid YAML`,
		"sites:\n\t- name: a\n":                              `2: not valid YAML: found character that cannot start any token; indent with spaces`,
		"```yaml\nlog:\n```\n":                               "1: not valid YAML: found character that cannot start any token; remove the lines of ```",
		"sites:\n  - name:\u00a0a\n    slots: 1\n":           `3: not valid YAML: mapping values are not allowed in this context; line 2 has a no-break space`,
		"log:\n# caf\xe9\n":                                  `2: this line has bytes that are not UTF-8`,
		"log:\n---\nsites: []\n":                             `2: a second YAML document starts here`,

		"sites: [" + strings.Repeat("a,", maxEntries+1) + "]": `1: sites has more than the limit of 1000 entries`,
		strings.Repeat("[", 100_000):                          `1: not valid YAML: exceeded max depth`,
		strings.Repeat("#", maxFileBytes+1):                   ` the file is larger than the limit of 1 MiB`,
	})
}

// wantMistakes checks that each text has one mistake, and how its message starts.
func wantMistakes(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		path := write(t, text)
		_, err := Load(path)
		if err == nil || !strings.HasPrefix(err.Error(), path+":"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.80q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestEveryMistakeIsReportedInOrder(t *testing.T) {
	_, err := parse("c", []byte("log: {max_files: x}\nsites:\n  - name: a\n    slot: 1\n  - name: b\n    driver: ssh\n"))
	want := `c:1: log.max_files: "x" is not allowed; write a whole number from 1 to 1000000
c:4: unknown key "slot"; did you mean slots?
c:6: the driver ssh needs a destination; add ssh: user@host`
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestASiteMayMergeItself(t *testing.T) {
	if got := load(t, write(t, "sites: [&a {name: a, <<: [*a, *a]}]")).Sites; len(got) != 1 || got[0].Name != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestAliasesCannotMultiplyTheWork(t *testing.T) {
	text := "sites:\n- name: a\n  setup: [&line " + strings.Repeat("x", maxValueBytes/500) + strings.Repeat(", *line", 500) + "]\n- name: b\n"
	const want = "config.yaml:3: with aliases written out, the values pass the limit of 4 MiB; repeat less"
	if _, err := Load(write(t, text)); err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("error %v, want %s", err, want)
	}
}

func TestRetention(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 0, "0": 0, "30d": 720 * time.Hour, "1.5 D": 36 * time.Hour, "1d90m": 1530 * time.Minute} {
		if c, err := parse("config.yaml", []byte("retention: "+text)); err != nil || c.Retention != want {
			t.Errorf("%q gives %v, %v; want %v", text, c.Retention, err, want)
		}
	}
}
