package bdii

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-ldap/ldap/v3"
	"github.com/google/go-cmp/cmp"
)

var unexported = cmp.AllowUnexported(record{}, field{})

func TestTheSieveReadsWhatGoLDAPWould(t *testing.T) {
	d := sevenSites(t)
	client, err := ldap.DialURL(d.URL)
	must(t, err)
	defer client.Close()
	conn, err := Settings{}.connect(t.Context(), d.URL, time.Minute)
	must(t, err)
	ours := newSession(conn)
	for base := range versions {
		result, err := client.Search(&ldap.SearchRequest{BaseDN: base, Scope: ldap.ScopeWholeSubtree, Filter: "(objectClass=*)"})
		must(t, err)
		want := make([]record, len(result.Entries))
		for i, entry := range result.Entries {
			want[i].dn = entry.DN
			for _, attribute := range entry.Attributes {
				for _, value := range attribute.Values {
					want[i].fields = append(want[i].fields, field{attribute.Name, value})
				}
			}
		}
		got, err := ours.fetch(Search{Base: base, Filter: "(objectClass=*)", PageSize: 10})
		must(t, err)
		if diff := cmp.Diff(want, got, unexported); diff != "" || len(got) < 70 {
			t.Errorf("%d entries under %s:\n%s", len(got), base, diff)
		}
	}
}

// A recording is a connection that only reads.
type recording struct {
	net.Conn
	from io.Reader
}

func (r recording) Read(p []byte) (int, error) { return r.from.Read(p) }

func play(from io.Reader) (records []record, passed string, err error) {
	s := newSieve(recording{from: from})
	rest, _ := io.ReadAll(s) // it ends in the error that take returns
	records, err = s.take()
	return records, string(rest), err
}

const (
	// The entry o=x with a: 1 and a: 2, in lengths padded to four bytes.
	paddedEntry = "\x30\x84\x00\x00\x00\x1d\x02\x01\x01\x64\x84\x00\x00\x00\x14\x04\x03o=x\x30\x0d\x30\x0b\x04\x01a\x31\x06\x04\x011\x04\x012"
	searchDone  = "\x30\x0c\x02\x01\x01\x65\x07\x0a\x01\x00\x04\x00\x04\x00"
)

func TestPaddedLengths(t *testing.T) {
	records, passed, _ := play(bytes.NewBufferString(paddedEntry + searchDone))
	if diff := cmp.Diff([]record{{dn: "o=x", fields: []field{{"a", "1"}, {"a", "2"}}}}, records, unexported); diff != "" || passed != searchDone {
		t.Errorf("passed on %q\n%s", passed, diff)
	}
}

// FuzzSieve requires the same from bytes however the network divides them.
func FuzzSieve(f *testing.F) {
	f.Add([]byte(paddedEntry + searchDone + paddedEntry[:20]))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, passed, err := play(bytes.NewReader(data))
		slowRecords, slowPassed, slowErr := play(iotest.OneByteReader(bytes.NewReader(data)))
		if !cmp.Equal(records, slowRecords, unexported) || passed != slowPassed || err.Error() != slowErr.Error() {
			t.Errorf("at once: %v, %q, %v; by the byte: %v, %q, %v", records, passed, err, slowRecords, slowPassed, slowErr)
		}
	})
}
