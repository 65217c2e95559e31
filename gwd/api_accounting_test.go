package gwd

import (
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// An ended is an attempt by its user, host and end.
type ended struct {
	owner engine.Owner
	host  string
	at    time.Time
}

func storeOf(t *testing.T, all []ended) *store.Store {
	s, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	r := engine.Records{Tasks: []*engine.Task{{}}}
	for _, e := range all {
		a := &engine.Attempt{Phase: job.PhaseEnded, Outcome: &job.Outcome{Exit: &job.Exit{}}, DispatchedAt: e.at, EndedAt: e.at}
		a.Site = e.host
		r.Ended = append(r.Ended, engine.Ending{Submission: &engine.Submission{Owner: e.owner}, Task: &engine.Task{Attempts: []*engine.Attempt{a}}, Attempt: a})
	}
	if err := s.Commit(r, nil); err != nil {
		t.Fatal(err)
	}
	return s
}

// ask returns a line for each row of the answer to a query, and the number of its pages.
func ask(t *testing.T, db *store.Store, c *caller, query string) (lines []string, pages int, err error) {
	q, _ := url.ParseQuery(query)
	s, err := parseStatement(q)
	if err == nil {
		err = s.confine(c)
	}
	snapshot := db.Snapshot()
	defer snapshot.Close()
	for more := true; more && err == nil; pages++ {
		var rows []client.Totals
		rows, more, err = s.page(snapshot.Accounts(t.Context(), s.filter))
		for _, row := range rows {
			lines = append(lines, fmt.Sprintf("%s/%s/%s=%d", row.Period, row.User, row.Host, row.Jobs))
		}
	}
	return lines, pages, err
}

func TestStatements(t *testing.T) {
	zoe, bo := engine.Owner{UID: 1001, Name: "zoe", Shared: true}, engine.Owner{UID: 1002, Name: "bo", Shared: true}
	renamed, root := engine.Owner{UID: 1002, Name: "bob", Shared: true}, engine.Owner{Name: "root", Shared: true}
	newYear := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC) // a Tuesday
	db := storeOf(t, []ended{
		{zoe, "a", newYear.Add(-48 * time.Hour)},
		{zoe, "b", newYear.Add(-5*time.Hour - 46*time.Minute)}, // a minute before Nepal's midnight
		{zoe, "b", newYear.Add(-5*time.Hour - 45*time.Minute)},
		{bo, "a", newYear},
		{renamed, "b", newYear.AddDate(0, 1, 0)},
	})
	admin, user := &caller{owner: root, admin: true}, &caller{owner: zoe}
	for _, tc := range []struct {
		caller *caller
		query  string
		want   []string
	}{
		{admin, "", []string{"//=5"}},
		{admin, "by=host&by=user", []string{"/bo/a=1", "/bob/b=1", "/zoe/a=1", "/zoe/b=2"}},
		{admin, "by=user", []string{"/bob/=2", "/zoe/=3"}},
		{admin, "by=day&zone=UTC", []string{"2029-12-30//=1", "2029-12-31//=2", "2030-01-01//=1", "2030-02-01//=1"}},
		{admin, "by=day&zone=Asia/Kathmandu", []string{"2029-12-30//=1", "2029-12-31//=1", "2030-01-01//=2", "2030-02-01//=1"}},
		{admin, "by=week&zone=UTC", []string{"2029-W52//=1", "2030-W01//=3", "2030-W05//=1"}},
		{admin, "by=month&zone=America/Lima", []string{"2029-12//=4", "2030-01//=1"}},
		{admin, "by=year&by=host&zone=UTC", []string{"2029//a=1", "2029//b=2", "2030//a=1", "2030//b=1"}},
		{admin, "from=2029-12-31T00:00:00Z&to=2030-02-01T00:00:00Z", []string{"//=3"}},
		{admin, "user=zoe&host=b", []string{"//=2"}},
		{admin, "user=1002", []string{"//=2"}},
		{admin, "user=root", nil},
		{user, "by=user", []string{"/zoe/=3"}},
		{user, "host=a", []string{"//=1"}},
		{user, "site=a", []string{"//=1"}},
		{user, "user=zoe", []string{"//=3"}},
		{user, "user=1001", []string{"//=3"}},
		// A newcomer does not get the accounts of one who had the name before.
		{&caller{owner: engine.Owner{UID: 2000, Name: "zoe", Shared: true}}, "user=zoe", nil},
	} {
		got, _, err := ask(t, db, tc.caller, tc.query)
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
			t.Errorf("%s asks %q: %v\n%s", tc.caller.owner.Name, tc.query, err, diff)
		}
	}
	for _, other := range []string{"bo", "1002", "0", "nobody"} {
		if got, _, err := ask(t, db, user, "user="+other); !errors.Is(err, client.Denied) || got != nil {
			t.Errorf("asking for %s gave %q, %v", other, got, err)
		}
	}
}

func TestALongStatementComesInPages(t *testing.T) {
	var all []ended
	var want []string
	for day := range accountingPage {
		date := time.Date(2030, time.January, 1+day, 0, 0, 0, 0, time.UTC)
		for _, host := range []string{"a", "b", "c"} {
			all = append(all, ended{host: host, at: date}, ended{host: host, at: date.Add(23 * time.Hour)})
			want = append(want, date.Format(time.DateOnly)+"//"+host+"=2")
		}
	}
	got, pages, err := ask(t, storeOf(t, all), &caller{admin: true}, "by=day&by=host&zone=UTC")
	if diff := cmp.Diff(want, got); err != nil || diff != "" || pages != 3 {
		t.Errorf("in %d pages: %v\n%s", pages, err, diff)
	}
}
