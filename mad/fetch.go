package mad

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/storage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// fetch brings one file to the site's cache, and returns its hash. The site tries by itself
// where it may. If it fails for any reason, the file is relayed: its word that a file is
// missing may mean only that it lacks the user's credentials.
func (f fetcher) fetch(ctx context.Context, u job.URL) (hash wire.Hash, err error) {
	err = f.consult(ctx, u, func() error {
		if hash = wire.Hash(u.SHA256); hash != "" && f.session.holds(ctx, hash) { // it has come since the site asked
			return nil
		}
		direct, err := f.direct(ctx, u)
		if hash = direct.Hash; hash != "" || err != nil {
			return err
		}
		hash, err = f.relay(ctx, u, direct)
		if errors.Is(err, storage.ErrUnreachable) {
			f.site.servers.detours.forget(wayFrom(u)) // the site may now have the better way
		}
		return bothWays(err, f.site.name, direct)
	})
	return hash, err
}

// direct has the site fetch a file. Its answer is zero if the site was not asked.
func (f fetcher) direct(ctx context.Context, u job.URL) (answer wire.Fetched, err error) {
	handed, ok := f.forSite(ctx, u)
	if !ok {
		return answer, ctx.Err()
	}
	text, err := f.session.ask(ctx, http.MethodPost, wire.RouteFetch, encoded(handed))
	if err == nil {
		answer, err = decodeFetched([]byte(text))
	}
	return answer, f.session.sendFault(ctx, err)
}

// decodeFetched vets a site's answer, since other sites will take its hash for a file's name.
func decodeFetched(data []byte) (wire.Fetched, error) {
	answer, err := codec.Decode[wire.Fetched](data)
	if err == nil && (answer.Failure == "" || answer.Hash != "") {
		err = checkHash(answer.Hash)
	}
	return answer, err
}

// forSite returns the URL at which the site may read a file by itself.
func (f fetcher) forSite(ctx context.Context, u job.URL) (job.URL, bool) {
	// With no account named, the site's might have another home there.
	ambiguous := u.Scheme == job.SFTP && u.User == "" && strings.HasPrefix(u.Path(), "/~/")
	if !f.session.elsewhere || !f.session.readsURLs || ambiguous || f.site.servers.detours.get(wayFrom(u)) {
		return job.URL{}, false
	}
	handed, err := f.site.set.storage.Delegate(ctx, u)
	// The site's own keys may be for another server, so they stand in for none that are refused or lost.
	if errors.Is(err, storage.ErrNoKeys) && f.site.set.heard.Load() {
		return u, true
	}
	return handed, err == nil && !meansThisMachine(handed)
}

// holds reports whether the site's cache has the content. Only then is an empty body taken for it.
func (s *session) holds(ctx context.Context, h wire.Hash) bool {
	_, err := s.ask(ctx, http.MethodPut, wire.RouteBlob+string(h), nil)
	return err == nil
}

// relay streams a file from its server to the site. there is what came of the site's own try.
func (f fetcher) relay(ctx context.Context, u job.URL, there wire.Fetched) (wire.Hash, error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	file, err := f.site.set.storage.Open(reading, u)
	if err != nil {
		return "", err
	}
	body := &relayed{file: file}
	if there.Failure != "" && !there.Corrupt {
		f.site.detour(wayFrom(u), there.Failure)
	}
	hash, err := f.send(ctx, wire.Hash(u.SHA256), body)
	stop()
	if failure := body.finish(); failure != nil {
		return "", failure
	}
	return hash, f.session.sendFault(ctx, err)
}

// send puts content in the cache. hash is what it must have, if that is known.
func (f fetcher) send(ctx context.Context, hash wire.Hash, content io.Reader) (wire.Hash, error) {
	switch {
	case hash != "":
		_, err := f.session.ask(ctx, http.MethodPut, wire.RouteBlob+string(hash), content)
		return hash, err
	case !f.session.readsURLs: // it will ask for the content by its hash
		return wire.CopyAndHash(io.Discard, content)
	}
	text, err := f.session.ask(ctx, http.MethodPut, wire.RouteContent, content)
	if err != nil {
		return "", err
	}
	return wire.Hash(text), checkHash(wire.Hash(text))
}

func checkHash(h wire.Hash) error {
	if !h.Valid() {
		return agentError(fmt.Sprintf("the agent gave %.80q for a hash", h))
	}
	return nil
}

// bothWays adds the site's failure to this machine's. If only the site reaches the server,
// the answer that it got there stands.
func bothWays(err error, site string, there wire.Fetched) error {
	here, failed := errors.AsType[*storage.Error](err)
	if !failed || there.Failure == "" || there.Failure == here.Cause {
		return err
	}
	both := &storage.Error{Kind: here.Kind, URL: here.URL, Cause: fmt.Sprintf("%s; from %s: %s", here.Cause, site, there.Failure)}
	switch unheard := errors.Is(here, storage.ErrUnreachable) || errors.Is(here, storage.ErrNoKeys); {
	case unheard && there.Passing:
		both.Kind = storage.ErrUnreachable
	case unheard && there.Missing:
		both.Kind = storage.ErrMissing
	case unheard && there.Corrupt:
		both.Kind = storage.ErrCorrupt
	}
	return both
}

// relayed is a server's file as the body of a request, which may still be reading it when
// it has returned.
type relayed struct {
	mu   sync.Mutex
	file *storage.Reader
	// failure is the server's, as against the site's or the connection's.
	failure *storage.Error
}

func (r *relayed) size() int64 { return max(0, r.file.Size) }

func (r *relayed) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, err := r.file.Read(p)
	if failure, ok := errors.AsType[*storage.Error](err); ok {
		r.failure = failure
	}
	return n, err
}

// finish closes the file, whose context must have ended.
func (r *relayed) finish() *storage.Error {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.file.Close() // it was only read
	return r.failure
}
