package gwd

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/home"
)

// maxHeader has room for a query that names a million jobs.
const maxHeader = 16 << 20

func (d *daemon) newServer() *http.Server {
	mux := http.NewServeMux()
	for _, route := range d.routes() {
		mux.Handle(route.pattern, d.guard(route))
	}
	return &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(d.log.Handler(), slog.LevelError),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, peerKey{}, conn)
		},
		ConnState: func(conn net.Conn, state http.ConnState) { conn.(*peer).enter(state) },
	}
}

// guard lets in those who have a route's role, turns errors into answers, and keeps the books.
func (d *daemon) guard(route route) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		w := &response{ResponseWriter: rw}
		w.Header().Set("Content-Type", "application/json")
		r.Body = http.MaxBytesReader(rw, r.Body, home.MaxBody)
		r = r.WithContext(context.WithValue(r.Context(), trailKey{}, newTrail(r, route.action)))
		c, err := d.admit(r)
		if err == nil {
			err = d.attend(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, c)), route)
		}
		if err == nil {
			d.conclude(r, http.StatusOK, nil)
			return
		}
		// A broken connection is what tells a client to try again, and that a
		// stream is not whole.
		if w.begun || errors.Is(err, errStopping) || r.Context().Err() != nil {
			d.conclude(r, 0, err)
			panic(http.ErrAbortHandler)
		}
		d.refuse(w, r, err)
	}
}

// admit finds out who is calling.
func (d *daemon) admit(r *http.Request) (*caller, error) {
	uid, token, err := d.identify(r)
	if err != nil {
		return nil, err
	}
	t := trailOf(r.Context())
	t.UID, t.Token = &uid, token
	c, err := d.recognize(r.Context(), uid)
	if err != nil {
		return nil, err
	}
	t.User = c.Name
	c.token, c.guest = token, d.guests.of(c.user())
	return c, nil
}

// attend answers a request whose caller is known, if that is within their rights and limits.
func (d *daemon) attend(w *response, r *http.Request, route route) error {
	c := callerOf(r.Context())
	leave, err := c.guest.arrive(time.Now(), c, r.ContentLength)
	if err != nil {
		return err
	}
	defer leave()
	if err := c.play(route.role); err != nil {
		return err
	}
	if r.ContentLength > home.MaxBody {
		w.Header().Set("Connection", "close") // or the server would wait for the body
		return tooLarge(home.MaxBody)
	}
	if c.confined() {
		if r.Body = http.MaxBytesReader(w, r.Body, maxBody); r.ContentLength > maxBody {
			return tooLarge(maxBody)
		}
	}
	if c.token == "" { // another machine's would mean nothing here
		c.guest.takeCredentials(home.ParseCredentials(r.Header.Get(home.CredentialsHeader)))
	} else if err := takeQuery(w, r); err != nil {
		return err
	} else if route.action != reads { // a dashboard that polls is no word from the user
		c.guest.takeCredentials(nil)
	}
	if (route.role == submitter || route.role == onlooker) && c.terms.Submit {
		// Drivers that are between two lives keep nobody from submitting or killing jobs.
		if _, err := d.lodge(r.Context(), c); err != nil && !errors.Is(err, client.Unavailable) {
			return err
		}
	}
	return route.handler(w, r)
}
