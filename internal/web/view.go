package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html/template"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/client"
)

// patience bounds a view or a control, so that a daemon which hangs is told of.
const patience = 30 * time.Second

// views are the templates, each named as a view or a part of one.
type views struct{ *template.Template }

func parseViews() views {
	return views{template.Must(template.New("").Funcs(figures).ParseFS(files, "views/*.html"))}
}

// A page is what a view's template is given.
type page[T any] struct {
	Status client.Status
	View   T
}

// show serves the named template, with what gather finds.
func show[T any](d *Dashboard, name string, gather func(context.Context, *http.Request) (T, error)) http.HandlerFunc {
	render := func(r *http.Request, out *bytes.Buffer) (err error) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		var p page[T]
		if p.Status, err = d.daemon.Status(ctx); err != nil {
			return err
		}
		if p.View, err = gather(ctx, r); err != nil {
			return err
		}
		return d.views.ExecuteTemplate(out, name, p)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var out bytes.Buffer
		if err := render(r, &out); err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = out.WriteTo(w) // the browser has left
	}
}

// refuse answers in plain text. The script keeps the page that it has through a fault that
// may pass, and replaces it after any other.
func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if e, ok := errors.AsType[*client.Error](err); ok {
		switch e.Code {
		case client.UnknownJob, client.UnknownArray, client.UnknownFlow, client.UnknownHost:
			status = http.StatusNotFound
		case client.Invalid:
			status = http.StatusBadRequest
		case client.Denied:
			status = http.StatusForbidden
		}
	}
	text := err.Error()
	switch {
	case errors.Is(err, client.ErrNoDaemon):
		text += ". This page goes on once one runs; gw ps starts a personal one."
	case errors.Is(err, context.DeadlineExceeded):
		text = fmt.Sprintf("The daemon has not answered in %s. Try gw doctor.", patience)
	}
	http.Error(w, text, status)
}

func invalidf(format string, args ...any) error {
	return &client.Error{Code: client.Invalid, Message: fmt.Sprintf(format, args...)}
}

// parseID reads the number of a job, an array or a run.
func parseID[ID ~int64](text string) (ID, error) {
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return 0, invalidf("%q is no ID; write a job as 7, an array as a0 and a workflow's run as w3", text)
	}
	return ID(n), nil
}

// take returns the first values of a list, and leaves the rest unread.
func take[T any](most int, list iter.Seq2[T, error]) (values []T, err error) {
	for value, err := range list {
		if err != nil {
			return nil, err
		}
		if values = append(values, value); len(values) == most {
			break
		}
	}
	return values, nil
}
