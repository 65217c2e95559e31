package gwd

import (
	"context"
	"net/http"
	_ "time/tzdata" // a caller's zone may be one that this machine has no file for

	"github.com/gridwright/gridwright/client"
)

func (d *daemon) getAccounting(w *response, r *http.Request) error {
	q, _, err := query(r)
	if err != nil {
		return err
	}
	s, err := parseStatement(q)
	if err != nil {
		return invalid(err)
	}
	if err := s.confine(callerOf(r.Context())); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	for more := true; more; {
		var rows []client.Totals
		if rows, more, err = d.readStatement(r.Context(), s); err != nil {
			return err
		}
		for _, row := range rows {
			if err := send(w, row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *daemon) readStatement(ctx context.Context, s *statement) (rows []client.Totals, more bool, err error) {
	snapshot, err := d.snapshot(ctx)
	if err != nil {
		return nil, false, err
	}
	defer snapshot.Close()
	return s.page(snapshot.Accounts(ctx, s.filter))
}
