package info

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func check(t *testing.T, name string, a Answer, err error, want, wantWords string) {
	t.Helper()
	v := View{}.answered(time.Time{}, a, true, 0)
	said := strings.Join(v.Warnings, "\n")
	if err != nil {
		said = "error: " + err.Error()
	}
	if got := show(v); got != want || !strings.Contains(said, wantWords) || wantWords == "" && said != "" || len(v.Warnings) > 1 {
		t.Errorf("%s: got %q and %q, want %q and %q", name, got, said, want, wantWords)
	}
}

func TestFile(t *testing.T) {
	const one = "CPU_MHZ=1 # slow\nQUEUE_NAME[0]=\"x\" NOTE=\"a # b\"\nQUEUE_MAXTIME[0]=5\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a one\r\n")
	for name, c := range map[string]struct{ text, root, want, words string }{
		"a list":                  {"# hosts\na one\n\nb\t etc/im/one \nc\n", "", "a:1:x b:1:x c:0", ""},
		"from a spreadsheet":      {"\ufeffa,one\r\n,\r\n\"b\";\"one\"\r\n", "", "a:1:x b:1:x", ""},
		"in UTF-16":               {wide, "", "a:1:x", ""},
		"with a root":             {"a im/one", "etc", "a:1:x", ""},
		"an empty file":           {"# none\n", "", "", ""},
		"a missing file":          {"a one\nb two", "", "a:1:x b:0!", "list:2: open "},
		"an option for a name":    {"-oProxyCommand=x one\na one", "", "a:1:x", `list:1: the host "-oProxyCommand=x" is refused`},
		"attributes":              {"HOSTNAME=a CPU_MHZ=1\nHOSTNAME=\"b\"\n" + one, "", "a:1 b:1:x", ""},
		"a mistake in one host":   {"HOSTNAME=a\n" + one + "OS=two words\nHOSTNAME=b CPU_MHZ=2", "", "a:0! b:2", "list:5: expected NAME=value"},
		"a queue with no name":    {"HOSTNAME=a\n" + one + "QUEUE_MAXTIME[1]=5", "", "a:0!", "list:5: queue 1 has no name"},
		"a name in lower case":    {"HOSTNAME=a cpu_mhz=1", "", "a:0", "cpu_mhz is not CPU_MHZ"},
		"a number with a unit":    {"HOSTNAME=a CPU_MHZ=2GHz", "", "a:0", `CPU_MHZ is the text "2GHz"`},
		"attributes of no host":   {"CPU_MHZ=1\nHOSTNAME=b CPU_MHZ=2", "", "b:2", "list:1: no host is named"},
		"bytes that are not text": {"HOSTNAME=a\nNOTE=\"\xe9\"", "", "a:0!", "list:2: the line is not UTF-8"},
	} {
		dir := t.TempDir()
		f := File{Path: filepath.Join(dir, "etc/im/list")}
		if c.root != "" {
			f.Root = filepath.Join(dir, c.root)
		}
		for _, err := range []error{
			os.MkdirAll(filepath.Dir(f.Path), 0o700),
			os.WriteFile(f.Path, []byte(c.text), 0o600),
			os.WriteFile(filepath.Join(dir, "etc/im/one"), []byte(one), 0o600),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		a, err := f.Discover(t.Context())
		check(t, name, a, err, c.want, c.words)
	}
	a, err := File{Path: t.TempDir()}.Discover(t.Context())
	check(t, "a directory", a, err, "", "is not a plain file")
}

func TestCommand(t *testing.T) {
	for script, c := range map[string]struct{ want, words string }{
		`echo CPU_MHZ=1; echo HOSTNAME=b CPU_MHZ=2; echo noise >&2`: {"a:1 b:2", ""},
		`echo CPU_MHZ=1; echo no licence server >&2; exit 3`:        {"", "error: sh: no licence server; exit status 3"},
		`yes`: {"", "error: sh printed more than the limit"},
	} {
		a, err := Command{Words: []string{"sh", "-c", script}, Host: "a"}.Discover(t.Context())
		check(t, script, a, err, c.want, c.words)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	a, err := Command{Words: []string{"sh", "-c", "sleep 600 & wait"}}.Discover(ctx)
	check(t, "a hang", a, err, "", "error: sh: signal: killed")
}

// FuzzLines requires that whatever is read ends as hosts with safe names, or as warnings.
func FuzzLines(f *testing.F) {
	f.Add("HOSTNAME=a CPU_MHZ=1 # c\nQUEUE_NAME[0]=\"x\"\nHOSTNAME=\"-b\"")
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := readLines("file", strings.NewReader(text))
		if err != nil {
			return
		}
		var a Answer
		a.addHosts(lines, "")
		v := View{}.answered(time.Time{}, a, true, 0)
		if len(lines) > 0 && len(v.Hosts)+len(v.Warnings) == 0 {
			t.Error("the text was dropped in silence")
		}
		for _, l := range v.Hosts {
			if strings.HasPrefix(l.Name, "-") || strings.ContainsAny(l.Name, "/ \n") {
				t.Errorf("the host %q was taken", l.Name)
			}
		}
	})
}
