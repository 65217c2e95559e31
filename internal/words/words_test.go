package words_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
)

func newScope(t testing.TB) words.Scope {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"a.txt", "b c.txt", ".hidden.txt", "data_7_x.txt", "data_7_y.txt", "data_8_x.txt", "run [1]/in.dat", "run 1/in.dat"} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return words.Scope{
		Dir: dir,
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=/home/me", "ONE=old", "ONE=1", "TWO=x y", "STAR=*.txt", "IFS=x"},
		Data: job.Variables{
			TaskID:  7,
			Columns: []string{"my col", "a.b", "x-y", "empty", "star", "padded", "minus", "dir"},
			Row:     []string{"p q", "$ONE", "`id`", "", "*", "010", "-3", "run [1]"},
		}.Lookup,
	}
}

func TestSplit(t *testing.T) {
	s := newScope(t)
	for text, want := range map[string][]string{
		"":                     nil,
		" a \t b ":             {"a", "b"},
		`"a b" 'c d' e\ f ""`:  {"a b", "c d", "e f", ""},
		`"it's" 'say "x"' \"`:  {"it's", `say "x"`, `"`},
		`a>b 2>&1 | ; (x) # c`: {"a>b", "2>&1", "|", ";", "(x)", "#", "c"},

		`'' a>b 2>&1 | ; (x) # c <(y)`:    {"", "a>b", "2>&1", "|", ";", "(x)", "#", "c", "<(y)"},
		`'' {a,b} {1..3} {"k":1} {}`:      {"", "{a,b}", "{1..3}", "{k:1}", "{}"},
		`"(a;b)" '{print $(NF-1)}' \;`:    {"(a;b)", "{print $(NF-1)}", ";"},
		`$ONE $TWO "$TWO" '$TWO' $UNSET`:  {"1", "x", "y", "x y", "$TWO"},
		`${UNSET:-d} ${ONE:-d} ${U:-a;b}`: {"d", "1", "a;b"},
		`${U:-"a b"} ${U:=v} $U`:          {"a b", "v", "v"},
		`${STAR%.txt}x ${#TWO} 5$`:        {"*x", "3", "5$"},
		`$((2*(ONE+2))) $((1<<3|1))`:      {"6", "9"},
		`~ ~/x a~ "~"`:                    {"/home/me", "/home/me/x", "a~", "~"},
		`?.txt b* "*.txt" \*.txt *.none`:  {"a.txt", "b c.txt", "*.txt", "*.txt", "*.none"},
		`[ab]*.txt [ x`:                   {"a.txt", "b c.txt", "[", "x"},

		"`echo a b` \"`echo c  d`\"":          {"a", "b", "c d"},
		`$(echo a | tr a b; (echo c))>x`:      {"b", "c>x"},
		`"$(ls b*)" $(echo ")" $(echo $ONE))`: {"b c.txt", ")", "1"},
		`$(echo 0; exit 1) $()`:               {"0"},
		`$(case x in (x) echo y;; esac)`:      {"y"},

		`${TASK_ID} ${my col} ${empty} x${a.b}${x-y}`:    {"7", "p q", "", "x$ONE`id`"},
		`'' ${my col} ${empty} ${star} ${a.b}`:           {"", "p q", "", "*", "$ONE"},
		`"<${my col}>" '<${my col}>' $ONE${TASK_ID}`:     {"<p q>", "<p q>", "17"},
		`data_${TASK_ID}_*.txt ${star}.tx?`:              {"data_7_x.txt", "data_7_y.txt", "*.tx?"},
		`${dir}*/in.dat`:                                 {"run [1]/in.dat"},
		`$((${TASK_ID}*2)) $((${padded}-${minus}))`:      {"14", "13"},
		`$(echo $((${padded}-${minus})) $((-${minus})))`: {"13", "3"},
		`${U:-${my col}} ${TWO##${star}}`:                {"p q", "x y"},
		`\${TASK_ID} "\${TASK_ID}" \\${TASK_ID}`:         {"${TASK_ID}", "${TASK_ID}", `\7`},
		`$${TASK_ID} '\${TASK_ID}'`:                      {"$7", `\7`},
	} {
		got, err := words.Split(t.Context(), text, s)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%s) = %q, %v; want %q", text, got, err, want)
		}
		if err := words.Check(text); err != nil {
			t.Errorf("Check(%s): %v", text, err)
		}
	}
}

func TestExpand(t *testing.T) {
	s := newScope(t)
	for text, want := range map[string]string{
		"":                           "",
		`it's "a"  *.txt ~ #`:        `it's "a"  *.txt ~ #`,
		`'$TWO'  "$STAR" (it's`:      `'x y'  "*.txt" (it's`,
		`\$ONE \\ \n $((ONE+1))`:     `$ONE \ \n 2`,
		"`echo a`:$(echo 'b  c')":    "a:b  c",
		`${my col}/${a.b}`:           "p q/$ONE",
		`$ONE${a.b} ${U:-${my col}}`: "1$ONE p q",
		`$PWD`:                       s.Dir,
	} {
		if got, err := words.Expand(t.Context(), text, s); err != nil || got != want {
			t.Errorf("Expand(%s) = %q, %v; want %q", text, got, err, want)
		}
		if err := words.CheckValue(text); err != nil {
			t.Errorf("CheckValue(%s): %v", text, err)
		}
	}
}

func TestMistakesOfSyntax(t *testing.T) {
	s := newScope(t)
	for text, want := range map[string]string{
		`don't`:                              "closing quote",
		`"a`:                                 "closing quote",
		"`a":                                 "closing quote",
		`$(a`:                                "matching",
		`${a`:                                "matching",
		`$((1+))`:                            "must be followed by an expression",
		`${ONE/$a/b}`:                        "not part of POSIX sh",
		"\uFDD0":                             "U+FDD0",
		strings.Repeat("$(", 100_000):        "nest more than 64 deep",
		"$(" + strings.Repeat("{ ", 100_000): "more than 32 KiB",
	} {
		_, err := words.Split(t.Context(), text, s)
		for _, err := range []error{err, words.Check(text)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.30s: got %v, want an error with %q", text, err, want)
			}
		}
	}
	if words.CheckValue("$(a") == nil {
		t.Error("CheckValue accepts $(a")
	}
}

func TestMistakesOnTheSite(t *testing.T) {
	s := newScope(t)
	for text, want := range map[string]string{
		`$((1/0))`:              "division by zero",
		`${UNSET:?set it}`:      "set it",
		`$((${x-y}+1))`:         "${x-y} is \"`id`\", but arithmetic needs a whole number",
		`$(echo $((${empty})))`: "whole number",
		`$(no-such-program)`:    "no-such-program",
		`$(yes)`:                "more than 2 MiB",
	} {
		if _, err := words.Split(t.Context(), text, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestRandom(t *testing.T) {
	got, err := words.Split(t.Context(), strings.Repeat("$RANDOM ", 20), words.Scope{})
	if err != nil || len(slices.Compact(got)) < 2 {
		t.Fatalf("got %q, %v; want different numbers", got, err)
	}
	if n, err := strconv.Atoi(got[0]); err != nil || n < 0 || n > 32767 {
		t.Errorf("$RANDOM is %q", got[0])
	}
}

func TestCommandsSeeOnlyTheJobsEnvironment(t *testing.T) {
	t.Setenv("DAEMON_ONLY", "x")
	got, err := words.Expand(t.Context(), "$(echo [$DAEMON_ONLY])", words.Scope{Dir: t.TempDir()})
	if err != nil || got != "[]" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCancelEndsACommand(t *testing.T) {
	s := newScope(t)
	fifo := filepath.Join(s.Dir, "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := words.Split(ctx, "$( (echo started; sleep 3600) >fifo; true)", s)
		result <- err
	}()
	// The pipe reaches its end only once every process of the command is gone.
	pipe, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	cancel()
	if _, err := io.ReadAll(pipe); err != nil {
		t.Error(err)
	}
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

// awkward draws text that is rich in what shells act on.
var awkward = rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{
	"a", "é", " ", "\t", "\n", "\r", "'", `"`, `\`, "$", "`", "*", "?", "[", "]", "~", "#", ";", "(", ")", "{", "}", "=", "!",
	"${v}", "$ONE", "$(echo x)", "\uFDD0", "done",
})), func(parts []string) string { return strings.Join(parts, "") })

func TestValuesStayData(t *testing.T) {
	s := newScope(t)
	places := []string{
		`${v}.`, `''${v}.`, `"${v}."`, `'${v}.'`, `${U:-${v}}.`, `"${U:-${v}}."`,
		`"$(printf %s ${v}. "" '')"`, `"$(printf %s "${v}.")"`, `"$(printf %s '${v}.')"`, `"$(printf %s ${U:-${v}}.)"`,
		"\"`printf %s ${v}.`\"", `"$(printf %s "$(printf %s ${v}.)")"`, `"$(x=${v}; printf %s "$x.")"`,
	}
	rapid.Check(t, func(rt *rapid.T) {
		value := awkward.Draw(rt, "value")
		s.Data = job.Variables{Columns: []string{"v"}, Row: []string{value}}.Lookup
		got, err := words.Split(t.Context(), strings.Join(places, " "), s)
		if want := slices.Repeat([]string{value + "."}, len(places)); err != nil || !slices.Equal(got, want) {
			rt.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// shellWords returns the arguments that /bin/sh makes of text.
func shellWords(ctx context.Context, text string, s words.Scope) ([]string, error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `printf '%s\0' first `+text)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")[1:], nil
}

func TestSplitAgreesWithSh(t *testing.T) {
	s := newScope(t)
	pieces := rapid.SampledFrom([]string{
		" ", " ", "a", "?.txt", "/", `\ `, `\$`, `\\`, `\'`, `""`, `"a b"`, `'a "$b'`, `"\"\$\a"`, "${ONE}", "${TWO}", `"$TWO"`, "${U}",
		`"$STAR"`, "${U:-d e}", "$((ONE+1))", "$(echo ' a  b')", "\"`echo a`\"",
	})
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(rt, "pieces"), "")
		want, shErr := shellWords(t.Context(), text, s)
		got, err := words.Split(t.Context(), text, s)
		if err := errors.Join(err, shErr); err != nil || !slices.Equal(got, want) {
			rt.Errorf("Split(%s) = %q, %v; sh gives %q", text, got, err, want)
		}
	})
}

func TestQuote(t *testing.T) {
	s := newScope(t)
	rapid.Check(t, func(rt *rapid.T) {
		want := []string{awkward.Draw(rt, "text"), string(rapid.SliceOf(rapid.ByteMin(1)).Draw(rt, "bytes"))}
		got, err := shellWords(t.Context(), words.Quote(want[0])+" "+words.Quote(want[1]), s)
		if err != nil || !slices.Equal(got, want) {
			rt.Errorf("sh gives %q, %v; want %q", got, err, want)
		}
	})
	// As a command's first word, the last two would not be a program's name.
	for text, want := range map[string]string{"/bin/a-1.sh": "/bin/a-1.sh", "A=b": "'A=b'", "if": "'if'"} {
		if got := words.Quote(text); got != want {
			t.Errorf("Quote(%s) = %s, want %s", text, got, want)
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	s := newScope(b)
	for name, text := range map[string]string{
		"plain":   "--seed ${TASK_ID} --name ${my col}",
		"parsed":  `--seed $((${TASK_ID}+1)) --name "${my col}"`,
		"command": "--seed $(echo ${TASK_ID})",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := words.Split(b.Context(), text, s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
