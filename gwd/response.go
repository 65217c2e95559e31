package gwd

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// A handler answers a request, or returns why not.
type handler func(w *response, r *http.Request) error

// A response knows whether its status has gone out.
type response struct {
	http.ResponseWriter
	begun bool
}

func (w *response) Write(p []byte) (int, error) {
	w.begun = true
	return w.ResponseWriter.Write(p)
}

func (w *response) flush() error {
	w.begun = true
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// A flushing response sends each write at once.
type flushing struct{ *response }

func (w flushing) Write(p []byte) (int, error) {
	n, err := w.response.Write(p)
	return n, cmp.Or(err, w.flush())
}

// send writes v as a line of JSON.
func send[T any](w *response, v T) error { return json.NewEncoder(w).Encode(v) }

// value makes a handler of a function whose answer is one value.
func value[T any](f func(*http.Request) (T, error)) handler {
	return func(w *response, r *http.Request) error {
		v, err := f(r)
		if err != nil {
			return err
		}
		return send(w, v)
	}
}
