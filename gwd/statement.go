package gwd

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a caller's zone may be one that this machine has no file for

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/job"
)

// accountingPage is the number of rows from which on a page ends with its period. Each page
// is read from a snapshot of its own, so that a stalled reader holds none.
const accountingPage = 1000

// A statement is a query of the accounts, and what is left of it to read.
type statement struct {
	filter store.AccountFilter
	// user is a name or a number. It is matched in the accounts, which outlive a login.
	user           string
	byUser, byHost bool
	// period names the period that holds a time. It is nil if there is only one.
	period func(time.Time) string
	zone   *time.Location
}

var periodNames = map[client.Grouping]func(time.Time) string{
	client.ByDay:   func(t time.Time) string { return t.Format(time.DateOnly) },
	client.ByMonth: func(t time.Time) string { return t.Format("2006-01") },
	client.ByYear:  func(t time.Time) string { return t.Format("2006") },
	client.ByWeek: func(t time.Time) string {
		year, week := t.ISOWeek()
		return fmt.Sprintf("%d-W%02d", year, week)
	},
}

func parseStatement(q url.Values) (s *statement, err error) {
	s = &statement{user: q.Get("user"), filter: store.AccountFilter{Host: hostOf(q)}}
	if s.filter.From, err = parseBound(q, "from"); err != nil {
		return nil, err
	}
	if s.filter.To, err = parseBound(q, "to"); err != nil {
		return nil, err
	}
	if s.zone, err = time.LoadLocation(cmp.Or(q.Get("zone"), "Local")); err != nil {
		return nil, fmt.Errorf("zone %.100q is not a time zone such as Europe/Madrid", q.Get("zone"))
	}
	return s, s.group(q["by"])
}

func (s *statement) group(names []string) error {
	var period client.Grouping
	for _, name := range names {
		switch by := client.Grouping(name); {
		case by == client.ByUser:
			s.byUser = true
		case by == client.ByHost:
			s.byHost = true
		case periodNames[by] == nil:
			return fmt.Errorf("cannot group by %.100q; use user, host, day, week, month or year", name)
		case period != "" && period != by:
			return fmt.Errorf("cannot group by both %s and %s; choose one period", period, by)
		default:
			period, s.period = by, periodNames[by]
		}
	}
	return nil
}

// confine keeps an ordinary user to their own accounts.
func (s *statement) confine(c *caller) error {
	switch own := s.user == c.owner.Name || s.user == strconv.Itoa(c.owner.UID); {
	case own, s.user == "" && !c.admin:
		s.user, s.filter.User = "", new(c.owner.User())
	case !c.admin:
		return denied("only an administrator may see the accounts of %.100q", s.user)
	}
	return nil
}

// A rowKey tells the rows of one period apart.
type rowKey struct {
	user job.UID
	host string
}

// page adds accounts up to rows, and moves the filter past them.
func (s *statement) page(accounts iter.Seq2[store.Account, error]) (rows []client.Totals, more bool, err error) {
	period, sums := "", map[rowKey]*store.Totals{}
	for a, err := range accounts {
		if err != nil {
			return nil, false, err
		}
		if s.user != "" && s.user != a.Name && s.user != fmt.Sprint(a.User) {
			continue
		}
		if next := s.periodOf(a); next != period {
			if rows = s.appendRows(rows, period, sums); len(rows) >= accountingPage {
				s.filter.From = a.Start
				return rows, true, nil
			}
			period = next
			clear(sums)
		}
		k := s.keyOf(a)
		if sums[k] == nil {
			sums[k] = &store.Totals{}
		}
		sums[k].Add(a.Totals)
	}
	return s.appendRows(rows, period, sums), false, nil
}

func (s *statement) periodOf(a store.Account) string {
	if s.period == nil {
		return ""
	}
	return s.period(a.Start.In(s.zone))
}

func (s *statement) keyOf(a store.Account) (k rowKey) {
	if s.byUser {
		k.user = a.User
	}
	if s.byHost {
		k.host = a.Host
	}
	return k
}

// appendRows adds the rows of one period, in order.
func (s *statement) appendRows(rows []client.Totals, period string, sums map[rowKey]*store.Totals) []client.Totals {
	order := func(a, b rowKey) int {
		if a.user == b.user {
			return strings.Compare(a.host, b.host)
		}
		return cmp.Or(strings.Compare(sums[a].Name, sums[b].Name), cmp.Compare(a.user, b.user))
	}
	for _, k := range slices.SortedFunc(maps.Keys(sums), order) {
		row := describeTotals(sums[k])
		if row.Period, row.Host = period, k.host; s.byUser {
			row.User, row.UID = sums[k].Name, new(int(k.user))
		}
		rows = append(rows, row)
	}
	return rows
}

func describeTotals(t *store.Totals) client.Totals {
	seconds := func(nanoseconds *big.Int) float64 {
		f, _ := nanoseconds.Float64()
		return f / float64(time.Second)
	}
	reasons := make(map[string]int64, len(t.Reasons))
	for reason, n := range t.Reasons {
		reasons[string(reason)] = n
	}
	return client.Totals{
		Jobs:            t.Jobs,
		Attempts:        t.Attempts(),
		Succeeded:       t.Succeeded,
		Reasons:         reasons,
		CoreSeconds:     seconds(&t.Core),
		GPUSeconds:      seconds(&t.GPU),
		RunSeconds:      seconds(&t.Run),
		QueueSeconds:    seconds(&t.Queue),
		TransferSeconds: seconds(&t.Transfer),
	}
}
