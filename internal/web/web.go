// Package web owns the dashboard that gw web serves. It is a client of the public API like
// any other, and so has the rights of whoever runs it, on whichever daemon they reach.
//
// The browser loads a shell that holds no data (static/), and then asks, with the token, for
// one view at a time (views/). A view is HTML from html/template, which keeps users' text
// as text; the script only merges it into the page. guard.go decides who gets in.
package web

import (
	"embed"
	"io/fs"
	"net/http"

	"github.com/gridwright/gridwright/client"
)

//go:embed static views
var files embed.FS

// A Dashboard is the pages of one user on one daemon.
type Dashboard struct {
	http.Handler
	daemon *client.Client
	views  views
	tails  *tails
}

// New returns a dashboard that serves those who show the token.
func New(daemon *client.Client, token string) *Dashboard {
	d := &Dashboard{daemon: daemon, views: parseViews(), tails: newTails(daemon.LogTail)}
	private := http.NewServeMux()
	private.Handle("GET /view/{$}", show(d, "overview", d.overview))
	private.Handle("GET /view/jobs", show(d, "jobs", d.jobs))
	private.Handle("GET /view/jobs/{id}", show(d, "job", d.job))
	private.Handle("GET /view/arrays/{id}", show(d, "array", d.array))
	private.Handle("GET /view/arrays/{id}/{task}", show(d, "job", d.task))
	private.Handle("GET /view/flows/{id}", show(d, "flow", d.flow))
	private.Handle("GET /view/sites", show(d, "sites", d.sites))
	private.Handle("GET /view/sites/{name}", show(d, "site", d.site))
	private.HandleFunc("POST /control", d.control)

	static, err := fs.Sub(files, "static")
	if err != nil {
		panic(err) // the name is a valid one
	}
	all := http.NewServeMux()
	all.Handle("GET /view/", requireToken(token, private))
	all.Handle("POST /control", requireToken(token, private))
	all.Handle("GET /", http.FileServerFS(static))
	d.Handler = guard(all)
	return d
}

// Close ends the reading of logs.
func (d *Dashboard) Close() { d.tails.close() }
