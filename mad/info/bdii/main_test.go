package bdii

import (
	"os"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/info"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// versions are the two files of the same seven sites, by their base.
var versions = map[string]string{"o=grid": "testdata/bdii-glue1.ldif", "o=glue": "testdata/bdii-glue2.ldif"}

func read(t testing.TB, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// parse reads LDIF that has no folded lines, and no schema to keep bad values out.
func parse(ldif string) (records []record) {
	for line := range strings.Lines(ldif) {
		switch name, value, found := strings.Cut(strings.Trim(line, "\t\n"), ": "); {
		case name == "dn":
			records = append(records, record{dn: value})
		case found && len(records) > 0:
			last := &records[len(records)-1]
			last.fields = append(last.fields, field{name, value})
		}
	}
	return records
}

// mapped describes records of either version.
func mapped(records []record, u user) info.Answer {
	return describe(append(glue1Offers(records, u), glue2Offers(records, u)...), records)
}

func hostIn(t *testing.T, answer info.Answer, name string) info.Entry {
	t.Helper()
	for _, e := range answer.Entries {
		if e.Name == name {
			return e
		}
	}
	t.Fatalf("no host %s in %+v", name, answer)
	return info.Entry{}
}

// wantAttributes checks a scope against a line like A=1 B="x" C=, where C must be absent.
func wantAttributes(t *testing.T, scope host.Attributes, line string) {
	t.Helper()
	for pair := range strings.FieldsSeq(line) {
		name, want, _ := strings.Cut(pair, "=")
		if got, has := scope[name]; has != (want != "") || has && got != host.ParseValue(want) {
			t.Errorf("%s of %s/%s is %+v (set: %t), want %s", name, scope[host.Hostname].Text, scope[host.QueueName].Text, got, has, want)
		}
	}
}
