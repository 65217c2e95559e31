package main

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/cli"
	"github.com/gridwright/gridwright/internal/testbed"
)

func TestWritesTheSameEachTime(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "86400")
	write := func() map[string]string {
		dir, files := t.TempDir(), map[string]string{}
		if err := run([]string{dir}); err != nil {
			t.Fatal(err)
		}
		err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			text, err := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return files
	}
	files := write()
	if !maps.Equal(files, write()) {
		t.Error("two runs differ")
	}
	for name, want := range map[string]string{
		"man/man1/gw.1":                       ".TH GW 1 1970-01-02 ",
		"man/man1/gw-site-add.1":              `\fB\-\-ssh\fR \fIDESTINATION\fR`,
		"man/man1/gw-probe.1":                 "(default 3)",
		"man/man1/gw-submit.1":                `\(aq${TASK_ID}\(aq`,
		"man/man1/gwps.1":                     `\fBgw\-ps\fR(1)`,
		"bash-completion/completions/gw":      "__start_gw",
		"bash-completion/completions/gwps":    "source ",
		"zsh/site-functions/_gw":              "#compdef gw ",
		"fish/vendor_completions.d/gw.fish":   "complete -c gw ",
		"fish/vendor_completions.d/gwps.fish": "source ",
	} {
		if !strings.Contains(files[name], want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}
}

func TestRefusesABadDate(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "yesterday")
	if err := run([]string{t.TempDir()}); err == nil {
		t.Error("no error")
	}
}

// An example must read as it is typed, or it cannot be pasted into a shell.
func TestPagesRender(t *testing.T) {
	testbed.Need(t, "groff")
	programs := cli.Programs()
	var all strings.Builder
	for _, text := range manual(programs, time.Time{}) {
		all.WriteString(text)
	}
	var warnings strings.Builder
	groff := exec.CommandContext(t.Context(), "groff", "-man", "-ww", "-Tutf8", "-P-cbou")
	groff.Stdin, groff.Stderr = strings.NewReader(all.String()), &warnings
	shown, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("groff: %v\n%s", err, &warnings)
	}
	for _, cmd := range family(programs[0]) {
		for line := range strings.Lines(cmd.Example) {
			if !strings.Contains(string(shown), strings.TrimSpace(line)+"\n") {
				t.Errorf("the page of %s does not show %q", cmd.CommandPath(), line)
			}
		}
	}
}
