package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/vitals"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func (a *agent) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("PUT "+wire.RouteBlob+"{hash}", handler(a.putBlob))
	mux.Handle("PUT "+wire.RouteContent, handler(a.putContent))
	mux.Handle("POST "+wire.RouteFetch, handler(a.fetch))
	mux.Handle("GET "+wire.RouteStream+"{token}/{stream}", a.ofAttempt(a.sendStream))
	mux.Handle("POST "+wire.RouteOutputs+"{token}", a.ofAttempt(a.sendOutputs))
	mux.Handle("POST "+wire.RouteManifest+"{token}", a.ofAttempt(a.sendManifest))
	mux.Handle("POST "+wire.RouteItem+"{token}", a.ofAttempt(sendItem))
	mux.Handle("POST "+wire.RouteUpload+"{token}", a.ofAttempt(a.upload))
	mux.Handle("GET "+wire.RouteCheckpoint+"{token}", a.ofAttempt(sendCheckpoint))
	mux.Handle("POST "+wire.RouteKeep+"{token}", a.ofAttempt(func(w io.Writer, _ *http.Request, t *attempt) error {
		kept, err := a.keep(t)
		if err == nil {
			_, err = io.WriteString(w, kept)
		}
		return err
	}))
	mux.Handle("POST "+wire.RouteConsole+"{token}", a.ofAttempt(a.connect))
	mux.Handle("POST "+wire.RouteScript, handler(a.sendScript))
	mux.Handle("GET "+wire.RouteVitals, handler(a.sendVitals))
	return mux
}

// A handler answers a request. Its error travels in a trailer, so that it may
// come after any amount of data.
type handler func(w io.Writer, r *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Trailer", wire.ErrorTrailer)
	if err := h(w, r); err != nil {
		w.Header().Set(wire.ErrorTrailer, err.Error())
	}
}

// readWhole decodes a request's body. Only once that has been read to its end does a hang-up
// end the request's context.
func readWhole[T any](r *http.Request) (v T, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return v, err
	}
	return codec.Decode[T](body)
}

func (a *agent) ofAttempt(h func(io.Writer, *http.Request, *attempt) error) handler {
	return func(w io.Writer, r *http.Request) error {
		t := a.find(job.Token(r.PathValue("token")))
		if t == nil {
			return errors.New("the agent does not know the attempt")
		}
		return h(w, r, t)
	}
}

// putBlob leaves the body unread, and so unsent, if the cache has the content.
func (a *agent) putBlob(_ io.Writer, r *http.Request) error {
	hash := wire.Hash(r.PathValue("hash"))
	if !hash.Valid() {
		return fmt.Errorf("%q is not a hash", hash)
	}
	if a.cache.has(hash) {
		return nil
	}
	_, err := a.cache.receive(hash, r.Body, toldSize(r))
	return err
}

func (a *agent) putContent(w io.Writer, r *http.Request) error {
	var hash wire.Hash
	var err error
	switch size := toldSize(r); {
	case !r.URL.Query().Has(wire.IfNew):
		hash, err = a.cache.receive("", r.Body, size)
	case a.cache.hasOfSize(size): // the daemon hashes it first
	case a.furnishesHere():
		hash, err = a.cache.receiveWithSpare(r.Body, size)
	default:
		hash, err = a.cache.receive("", r.Body, size)
	}
	if err == nil {
		_, err = io.WriteString(w, string(hash))
	}
	return err
}

func toldSize(r *http.Request) int64 {
	size, _ := strconv.ParseInt(r.Header.Get(wire.SizeHeader), 10, 64) // an older daemon does not say
	return size
}

func (a *agent) sendScript(w io.Writer, r *http.Request) error {
	task, err := codec.Next[*wire.Task](codec.NewReader(r.Body))
	if err != nil {
		return err
	}
	ready, err := a.site.await(r.Context())
	if ready.remote != nil {
		_, err = io.WriteString(w, ready.remote.Script(a.carrier.job(task)))
	} else if ready.system != nil {
		_, err = io.WriteString(w, ready.system.Script(a.batch.job(task)))
	}
	return err
}

func sendCheckpoint(w io.Writer, r *http.Request, t *attempt) error {
	number := t.dir.latestCheckpoint()
	if from, err := strconv.Atoi(r.FormValue("from")); err != nil || number < from {
		return fmt.Errorf("the site does not show checkpoint %s", r.FormValue("from"))
	}
	// On NFS an open file does not outlive its last name, and a runner on another
	// node removes this one when it has a newer.
	name := t.dir.checkpoint(number)
	if hold := name + "." + rand.Text(); os.Link(name, hold) == nil {
		defer os.Remove(hold) //nolint:errcheck // a leftover goes with the attempt
		name = hold
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func (a *agent) sendVitals(w io.Writer, _ *http.Request) error {
	_, err := w.Write(codec.Encode(vitals.Take(a.root)))
	return err
}
