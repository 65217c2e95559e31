package bdii

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/info"
)

const picHardware = "GlueSubClusterUniqueID=ce.pic.example.org,GlueClusterUniqueID=ce.pic.example.org,Mds-Vo-name=PIC,Mds-Vo-name=local,o=grid"

func sevenSites(t *testing.T) *testbed.Directory {
	t.Helper()
	t.Parallel()
	return testbed.BDII(t, read(t, versions["o=grid"]), read(t, versions["o=glue"]))
}

func at(urls ...string) Settings { return Settings{URLs: urls, Base: "o=grid"} }

func wantHosts(t *testing.T, s *Source, n int) info.Answer {
	t.Helper()
	answer, err := s.Discover(t.Context())
	if err != nil || len(answer.Entries) != n {
		t.Fatalf("got %d hosts, %v; want %d", len(answer.Entries), err, n)
	}
	return answer
}

func wantFailure(t *testing.T, s Settings, words string) {
	t.Helper()
	if answer, err := New(s).Discover(t.Context()); err == nil || !strings.Contains(err.Error(), words) || answer.Entries != nil {
		t.Errorf("%+v: got %d hosts, %v; want an error with %q", s, len(answer.Entries), err, words)
	}
}

// fake serves each connection with a function, and returns its address.
func fake(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func ignore(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// relay passes on the first n bytes of a directory's answers, and then does something else.
func relay(t *testing.T, d *testbed.Directory, n int64, then func(net.Conn)) string {
	return "ldap://" + fake(t, func(client net.Conn) {
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(d.URL, "ldap://"))
		if err != nil {
			t.Error(err)
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.CopyN(client, server, n)
		then(client)
	})
}

func TestASearchFindsAllThatTheMappingUses(t *testing.T) {
	d := sevenSites(t)
	for base, file := range versions {
		for _, u := range [][2]string{{}, {"BIOMED"}, {"atlas", "/atlas/Role=production"}, {"*)(objectClass=*"}} {
			got := wantHosts(t, New(Settings{URLs: []string{d.URL}, Base: base, VO: u[0], FQAN: u[1]}), 7)
			if diff := cmp.Diff(mapped(parse(read(t, file)), newUser(u[0], u[1])), got); diff != "" {
				t.Errorf("%s for %q:\n%s", base, u, diff)
			}
		}
	}
}

func TestTheVersionIsToldByWhatIsThere(t *testing.T) {
	t.Parallel()
	swap := strings.NewReplacer("o=grid", "o=glue", "o=glue", "o=grid", "o: grid", "o: glue", "o: glue", "o: grid")
	d := testbed.BDII(t, swap.Replace(read(t, versions["o=grid"])), swap.Replace(read(t, versions["o=glue"])))
	for base := range versions {
		wantHosts(t, New(Settings{URLs: []string{d.URL}, Base: base}), 7)
	}
}

func TestMonitorSeesChanges(t *testing.T) {
	const view = "GlueVOViewLocalID=dteam,GlueCEUniqueID=ce.pic.example.org:2119/jobmanager-pbs-grid,Mds-Vo-name=PIC,Mds-Vo-name=local,o=grid"
	d := sevenSites(t)
	source := New(Settings{URLs: []string{d.URL}, Base: "O=GRID", VO: "fusion"})
	wantAttributes(t, scopes(wantHosts(t, source, 7))["pic/grid"], "CPU_MHZ=2800 QUEUE_FREENODECOUNT=52")
	d.Replace(picHardware, "GlueHostProcessorClockSpeed", "3600")
	d.Replace(view, "GlueCEAccessControlBaseRule", "VOMS:/*")
	d.Replace(view, "GlueCEStateFreeJobSlots", "5")
	answer, err := source.Monitor(t.Context(), []string{"ce.pic.example.org"})
	must(t, err)
	wantAttributes(t, scopes(answer)["pic/grid"], "CPU_MHZ=3600 QUEUE_FREENODECOUNT=5")
}

func TestFilter(t *testing.T) {
	s := at(sevenSites(t).URL)
	s.Filter = "GlueCEInfoTotalCPUs>=100"
	wantAttributes(t, scopes(wantHosts(t, New(s), 3))["usc/grid"], "CPU_MHZ=1100")
	s.Filter = "(GlueCEName=none)"
	wantFailure(t, s, "no queue under o=grid passes the filter")
	s.Filter = "(GlueCEName=none))(&(objectClass=*)"
	wantFailure(t, s, "the filter")
}

func TestPages(t *testing.T) {
	t.Parallel()
	var ldif strings.Builder
	ldif.WriteString("dn: o=grid\nobjectClass: organization\n\n")
	for i := range 2100 {
		fmt.Fprintf(&ldif, "dn: GlueCEUniqueID=ce%d:1/a-b-q,o=grid\nobjectClass: GlueCETop\nobjectClass: GlueCE\n\n", i)
	}
	d := testbed.BDII(t, ldif.String())
	d.Limit("size=500 size.prtotal=unlimited") // only a paged search gets it all
	wantHosts(t, New(at(d.URL)), 2100)
	d.Limit("1500")
	wantFailure(t, at(d.URL), "size limit")
}

func TestAPartIsNoAnswer(t *testing.T) {
	d := sevenSites(t)
	wantFailure(t, Settings{URLs: []string{d.URL}, Base: "o=nothing"}, "no base o=nothing")
	wantFailure(t, Settings{URLs: []string{d.URL}, Base: picHardware}, "no queues under")
	wantFailure(t, at(relay(t, d, 5000, func(net.Conn) {})), "hung up")
	wantFailure(t, at("ldap://"+fake(t, func(c net.Conn) { fmt.Fprint(c, "HTTP/1.1 400\r\n"); ignore(c) })), "not LDAP")
	wantFailure(t, at("ldap://"+fake(t, func(c net.Conn) { fmt.Fprint(c, "\x30\x84\x7f\x00\x00\x00"); ignore(c) })), "limit of 4 MiB")
	wantFailure(t, at("http://127.0.0.1"), "not a URL")

	d.Modify("dn: ou=far,o=grid\nobjectClass: referral\nobjectClass: extensibleObject\nou: far\nref: " + d.URL + "/o=glue\n")
	wantFailure(t, at(d.URL), "referral")
	wantFailure(t, Settings{URLs: []string{d.URL}, Base: "ou=far,o=grid"}, "referral")
}

func TestAnEndlessAnswerIsRefused(t *testing.T) {
	t.Parallel()
	entries := strings.Repeat("\x30\x09\x02\x01\x01\x64\x04\x04\x00\x30\x00", 1000)
	wantFailure(t, at("ldap://"+fake(t, func(c net.Conn) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(c, entries)
		}
	})), "limit of 500000 entries")
}

func TestTLS(t *testing.T) {
	d, stranger := sevenSites(t), testbed.BDII(t)
	authorities := t.TempDir()
	must(t, os.Symlink(d.CA, filepath.Join(authorities, "1a2b3c4d.0")))
	must(t, os.Symlink("lost", filepath.Join(authorities, "old.pem")))
	for _, url := range []string{d.URL, d.TLSURL} {
		trusting := func(url, path string) Settings {
			return Settings{URLs: []string{url}, Base: "o=grid", StartTLS: true, CAPath: path}
		}
		wantHosts(t, New(trusting(url, d.CA)), 7)
		wantHosts(t, New(trusting(url, authorities)), 7)
		wantFailure(t, trusting(url, ""), "failed to verify certificate")
		wantFailure(t, trusting(url, stranger.CA), "unknown authority")
		wantFailure(t, trusting(strings.Replace(url, "127.0.0.1", "localhost", 1), d.CA), "localhost")
		wantFailure(t, trusting(url, t.TempDir()), "holds no certificate")
	}
	// A server that declines is not spoken to in the clear.
	s := at("ldap://" + fake(t, func(c net.Conn) {
		fmt.Fprint(c, "\x30\x0c\x02\x01\x01\x78\x07\x0a\x01\x02\x04\x00\x04\x00")
		ignore(c)
	}))
	s.StartTLS = true
	wantFailure(t, s, `StartTLS: LDAP Result Code 2 "Protocol Error"`)
}

func TestFailOver(t *testing.T) {
	first, second := sevenSites(t), testbed.BDII(t, read(t, versions["o=grid"]))
	second.Replace(picHardware, "GlueHostProcessorClockSpeed", "2")
	source := New(at(first.URL, second.URL))
	want := func(speed string) {
		t.Helper()
		wantAttributes(t, scopes(wantHosts(t, source, 7))["pic/grid"], "CPU_MHZ="+speed)
	}
	want("2800")
	first.Limit("5")
	want("2")
	first.Limit("unlimited")
	want("2") // it stays with the one that works
	second.Stop()
	want("2800")
	first.Stop()
	wantFailure(t, source.settings, "connection refused; "+second.URL)
}

func TestAHungServerLeavesTimeForTheNext(t *testing.T) {
	d := sevenSites(t)
	var asked atomic.Int32
	source := New(at(relay(t, d, 5000, func(net.Conn) { asked.Add(1); <-t.Context().Done() }), d.URL))
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second)
		answer, err := source.Discover(ctx)
		cancel()
		if err != nil || len(answer.Entries) != 7 || asked.Load() != 1 {
			t.Fatalf("got %d hosts, %v, and the hung server was asked %d times", len(answer.Entries), err, asked.Load())
		}
	}
}

func TestCancelling(t *testing.T) {
	d := sevenSites(t)
	for name, settings := range map[string]func(hang func(net.Conn)) Settings{
		"ldaps": func(hang func(net.Conn)) Settings { return at("ldaps://" + fake(t, hang)) },
		"StartTLS": func(hang func(net.Conn)) Settings {
			return Settings{URLs: []string{"ldap://" + fake(t, hang)}, StartTLS: true}
		},
		"search": func(hang func(net.Conn)) Settings { return at(relay(t, d, 5000, hang)) },
	} {
		// Were the context ignored, the server would have an hour, and the test would time out.
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		_, err := New(settings(func(net.Conn) { cancel(); <-t.Context().Done() })).Discover(ctx)
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
