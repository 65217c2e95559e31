package words_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
)

// shells returns the commands of the shells here that a site may have as its sh.
func shells() (found [][]string) {
	for _, sh := range [][]string{{"sh"}, {"bash", "--posix"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(sh[0]); err == nil {
			found = append(found, sh)
		}
	}
	return found
}

// runScript runs a script in which show prints each of its arguments in brackets.
func runScript(t rapid.TB, dir string, sh []string, text string, bindings ...job.Binding) (string, error) {
	t.Helper()
	script, err := words.ParseScript("show() { for a; do printf '[%s]' \"$a\"; done; }\n"+text, bindings)
	if err == nil {
		text, err = script.Bind(bindings)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "script"), []byte(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(sh[0], append(sh[1:len(sh):len(sh)], "-eu", "script")...) //nolint:noctx // it ends by itself
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func one(name, value string) job.Binding { return job.Binding{Name: name, Values: []string{value}} }

func list(name string, values ...string) job.Binding {
	return job.Binding{Name: name, Values: values, List: true}
}

func TestScript(t *testing.T) {
	bindings := []job.Binding{
		one("x", "a *.txt"), one("star", "*"), one("blank", ""), one("n", "010"), one("minus", "-3"), one("file", "7.txt"), one("word", "if"),
		list("l", "p.txt", "q r.txt", ""), list("none"),
	}
	for _, c := range []struct{ script, want string }{
		{`show $x ${x} "$x" '${x}' '$x' -${x}- $blank`, "[a *.txt][a *.txt][a *.txt][a *.txt][$x][-a *.txt-][]"},
		{`xy=1; show $xy \$x '\$x' '$xy "\ ${x}'`, `[1][$x][\$x][$xy "\ a *.txt]`},
		{`show ${x%.txt} "${x#a}" ${#x} ${blank:-'d e'} ${blank:-$x} ${x:+-f $x} ${blank:+-f $x}`, "[a *][ *.txt][7][d e][a *.txt][-f][a *.txt]"},
		{`y=abc; show ${y%$star} "${y%%$star}" ${unset:-$x} "${unset:-'$x'}"`, "[abc][abc][a *.txt]['a *.txt']"},
		{`case b in $star) show pattern;; *) show $x;; esac`, "[a *.txt]"},
		{"show \"$(show $x)\" \"`show $x $l`\"", "[[a *.txt]][[a *.txt][p.txt][q r.txt][]]"},
		{`show $((n + 1)) $(($n * ${minus})) $((1-minus)) $((${file%.txt} + 1)) $((n == 10))`, "[11][-30][4][8][1]"},
		{`n=$((n - 9)); show $n; for x in 'b c'; do show $x; done`, "[1][b c]"},
		{"cat <<EOF\n$x \\$x ${l} $(show $l) ${x%$star}\nEOF", "a *.txt $x p.txt q r.txt  [p.txt][q r.txt][] a *.txt\n"},
		{"cat <<'END' | cat\nEOF\n${x} $HOME `a` \\\n${l}\nEND\nshow after", "EOF\na *.txt $HOME `a` \\\np.txt q r.txt \n[after]"},
		{"if true; then\n\tcat <<-\\END\n\t${x}\n\t$y\n\tEND\nfi", "a *.txt\n$y\n"},
		{`show $l; show "$l" '${l}'`, "[p.txt][q r.txt][][p.txt q r.txt ][p.txt q r.txt ]"},
		{`show ${l%.txt}; show "${l%.txt}"; y=${l%.txt}; show "$y"`, "[p][q r][][p q r ][p q r ]"},
		{`y=$l; export z=$l; show "$y" "$z"`, "[p.txt q r.txt ][p.txt q r.txt ]"},
		{`show $none "$none" a${none}b ${none:-d} ${l:-d}; $none; for f in $none; do show no; done`, "[][ab][d][p.txt][q r.txt][]"},
		{`f() { show $l; }; set -- 1; IFS=.; f 2; show "$@"`, "[p.txt][q r.txt][][1]"},
		{"show a \\\n  $x \\\n  '${x}\nb' # $x\nshow $l \\\n c", "[a][a *.txt][a *.txt\nb][p.txt][q r.txt][][c]"},
		{`echo text > $x; cat < "a *.txt"; $word 2>/dev/null || show none`, "text\n[none]"},
	} {
		for _, sh := range shells() {
			if got, err := runScript(t, t.TempDir(), sh, c.script, bindings...); got != c.want || err != nil {
				t.Errorf("%s: %s\n got %q, %v\nwant %q", sh, c.script, got, err, c.want)
			}
		}
	}
}

func TestScriptValuesStayData(t *testing.T) {
	dir := t.TempDir()
	pieces := []string{"a", " ", "\n", "EOF", "'", `"`, `\`, "`", "$(", ")", "${x}", "$l", "*", ";", "#", "~", "\xff", "\uFDD0", "\x01", "}"}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		x, l := text.Draw(t, "x"), rapid.SliceOfN(text, 0, 3).Draw(t, "l")
		each, joined := "", strings.Join(l, " ")
		for _, value := range l {
			each += "[" + value + "]"
		}
		script := "show $x \"$x\" '${x}' $l '${l}'; printf %s \"`show $l`\"; cat <<EOF; cat <<'EOF'\n$x\n$(show $l)\nEOF\n${l}\nEOF\n"
		want := strings.Repeat("["+x+"]", 3) + each + "[" + joined + "]" + each + x + "\n" + each + "\n" + joined + "\n"
		if got, err := runScript(t, dir, []string{"sh"}, script, one("x", x), list("l", l...)); got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestScriptArithmeticTakesOnlyNumbers(t *testing.T) {
	for _, sh := range shells() {
		for _, value := range []string{"", "1+1", "a[$(touch ran)]", "1.5"} {
			dir := t.TempDir()
			out, err := runScript(t, dir, sh, "show $((n + 1))", one("n", value))
			if _, missing := os.Stat(filepath.Join(dir, "ran")); err == nil || missing == nil || !strings.Contains(out, "needs a whole number") {
				t.Errorf("%s with %q: printed %q, %v", sh, value, out, err)
			}
		}
	}
}

func TestScriptGathersManyFiles(t *testing.T) {
	many := list("parts")
	for i := range 100_000 {
		many.Values = append(many.Values, fmt.Sprintf("results/alignments/part-%d.txt", i))
	}
	script := `printf '%s\n' $parts | wc -l`
	if _, err := os.Stat("/proc/self"); err == nil { // only Linux lets one program have them all
		script = `env printf '%s\n' $parts | wc -l`
	}
	if got, err := runScript(t, t.TempDir(), []string{"sh"}, script, many); strings.TrimSpace(got) != "100000" || err != nil {
		t.Errorf("got %.200q, %v", got, err)
	}
}

func TestCheckScript(t *testing.T) {
	for _, c := range []struct{ script, name, want string }{
		{"true\necho 'a", "x", "line 2 of the script"},
		{"echo ${x/a/b}", "x", "not part of POSIX sh"},
		{"echo $((x += 1))", "x", "arithmetic cannot set x"},
		{strings.Repeat("$(", 100_000), "x", "brackets nest"},
		{"true", "PATH", "shell's own"},
		{strings.Repeat("#", job.MaxTextBytes+1), "x", "put it in a file"},
	} {
		if err := words.CheckScript(c.script, []string{c.name}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v; want %q", c.script, err, c.want)
		}
	}
	if _, err := words.ParseScript("for l in $l; do :; done", []job.Binding{list("l")}); err == nil {
		t.Error("a script may set a list")
	}
}
