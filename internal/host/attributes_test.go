package host

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestParseValue(t *testing.T) {
	for text, want := range map[string]Value{
		`098`: Number(98), `-7`: Number(-7), `+.5`: Number(0.5), `1.10`: Number(1.1),
		`"12"`: Text("12"), `""`: Text(""), `"`: Text(`"`), ``: Text(""), `a b`: Text("a b"), `2.6.12`: Text("2.6.12"),
		`1e3`: Text("1e3"), `0x10`: Text("0x10"), `NaN`: Text("NaN"), `Inf`: Text("Inf"), `1_000`: Text("1_000"),
	} {
		if got := ParseValue(text); got != want {
			t.Errorf("ParseValue(%s) = %+v, want %+v", text, got, want)
		}
	}
}

func TestReadHosts(t *testing.T) {
	const clean = `HOSTNAME="007" OS_NAME="Rocky Linux" LOAD=0.5 TAGS=a,b OLD=1 OLD= QUEUE_NAME[4]="long" QUEUE_NAME[0]=short COST[4]=2
HOSTNAME="b"
`
	want := []Host{{
		Name:       "007",
		Attributes: Attributes{OSName: Text("Rocky Linux"), Load: Number(0.5), "TAGS": Text("a,b")},
		Queues:     []Queue{{Name: "short", Attributes: Attributes{}}, {Name: "long", Attributes: Attributes{"COST": Number(2)}}},
	}, {
		Name: "b", Attributes: Attributes{}, Queues: []Queue{{Name: "default", Attributes: Attributes{}}},
	}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"clean":      clean,
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":        "\ufeff" + clean,
		"UTF-16":     utf16,
		"comments":   "# hosts\n\n" + strings.ReplaceAll(clean, "\n", " # a note\n  \n"),
		"spaced":     strings.ReplaceAll(clean, "=", " = "),
		"separators": strings.NewReplacer(" LOAD", ", LOAD", " TAGS", ";\tTAGS").Replace(clean),
		"unquoted":   strings.Replace(clean, `"007"`, "007", 1),
	} {
		got, err := ReadHosts("hosts", strings.NewReader(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", form, err, diff)
		}
	}
}

func TestReadHostsErrors(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                     "hosts: no hosts",
		"HOSTNAME=a\nQUEUE_NAME[0]=q":     "hosts:2: no HOSTNAME",
		"HOSTNAME=a\n\nHOSTNAME=a":        `hosts:3: the host "a" is also on line 1`,
		"HOSTNAME=a OS_NAME=Rocky Linux":  `hosts:1: expected NAME=value at "Linux"`,
		`HOSTNAME=a OS_NAME="Rocky`:       "hosts:1: OS_NAME: cannot read the value",
		`HOSTNAME=a ARCH="x"y`:            "hosts:1: ARCH: cannot read the value",
		`HOSTNAME=a ARCH=“x”`:             "hosts:1: ARCH: cannot read the value",
		"HOSTNAME=a A=1,B=2":              "hosts:1: A: cannot read the value",
		"HOSTNAME=a LOAD=1,5":             `hosts:1: LOAD: "1,5" is ambiguous`,
		"HOSTNAME=a COST[1]=2":            "hosts:1: queue 1 has no name",
		"# two\rHOSTNAME=a\rHOSTNAME=b\r": "hosts:1: lines end with a carriage return",

		"\n" + strings.Repeat("x", maxLineBytes+1): "hosts:2: the line is longer",
	} {
		if _, err := ReadHosts("hosts", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: error %v, want %s", text, err, want)
		}
	}
}
