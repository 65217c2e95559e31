package mad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/storage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// checkUploads refuses a site whose agent could not send the attempt's files to servers.
func (a *attempt) checkUploads(s *session) error {
	if !s.writesURLs && (a.plan().Uploads() || job.IsURL(a.work.Template.CheckpointURL)) {
		return &job.Fault{Blame: job.BlameUnfit, Cause: "cannot upload to a URL", Detail: olderAgent}
	}
	return nil
}

// shipOutputs uploads the outputs of an attempt that has won. It waits for a server for as
// long as it takes, so a kill is also how the user gives up on one: the error is then that
// server's, and else the context's.
//
// Nothing is recorded of its progress: the site keeps the files until the job has ended, and a
// daemon that takes over puts the same content in the same places.
func (a *attempt) shipOutputs(o job.Outcome) error {
	if !a.delivery.Uploads() || o.Exit == nil || o.Cancelled {
		return nil
	}
	var left []*stage.Shipment
	var listed bool
	var trouble error
	err := a.persist(a.wanted, job.PhasePublish, "outputs", func() (err error) {
		now := a.look()
		if !listed {
			if left, err = a.listOutputs(now); err != nil {
				return err
			}
			listed = true
		}
		ship := func() (err error) {
			left, err = a.shipAll(now.session, left)
			return err
		}
		if trouble == nil && len(left) > 0 {
			err = a.noting(job.PhasePublish, job.NoteUploading+several(left[0].URL, len(left)), ship)
		} else { // the server's answer is the better note
			err = ship()
		}
		if _, remote := errors.AsType[*storage.Error](err); remote {
			trouble = err
		}
		return err
	})
	if err != nil && a.cancelled() {
		return cmp.Or(trouble, a.wanted.Err())
	}
	return err
}

var errUnknownAtSite = errors.New("the site no longer knows the job")

func (a *attempt) listOutputs(now sight) (list []*stage.Shipment, err error) {
	switch {
	case now.session == nil:
		return nil, errNotConnected
	case now.status == nil && a.work.Pilot != "":
		now.session.send(wire.Request{Trace: &wire.Trace{Token: a.token, Pilot: a.work.Pilot}})
		return nil, errUnknownAtSite
	case now.status == nil || now.status.Result == nil || now.status.Result.Exit == nil:
		return nil, errUnknownAtSite
	}
	outputs, err := a.delivery.Outputs()
	if err != nil {
		return nil, err
	}
	_, asked := now.status.Result.Left(outputs)
	_, away := a.delivery.Split(asked)
	if !selectsAny(away) {
		return nil, nil
	}
	items, err := a.manifest(a.wanted, now.session, wire.Cargo{Outputs: away})
	for i := 0; i < len(items) && err == nil; i++ {
		var s stage.Shipment
		s, err = a.delivery.Shipment(asked, items[i])
		list = append(list, &s)
	}
	return list, err
}

func selectsAny(outputs []wire.Output) bool {
	return slices.ContainsFunc(outputs, func(o wire.Output) bool { return o != wire.Output{} })
}

// manifest has the site list and sum the files of a cargo.
func (a *attempt) manifest(ctx context.Context, s *session, cargo wire.Cargo) (items []wire.Item, err error) {
	const longest = 256 << 20
	err = s.transfer(ctx, func() error {
		answer, err := s.request(ctx, http.MethodPost, wire.RouteManifest+string(a.token), encoded(cargo))
		if err != nil {
			return err
		}
		defer answer.Close()
		for r := codec.NewReader(http.MaxBytesReader(nil, answer, longest)); len(items) <= storage.MaxEntries; {
			item, err := codec.Next[wire.Item](r)
			if err == io.EOF { //nolint:errorlint // an error that only wraps it is a break
				return nil
			}
			if err != nil {
				return err
			}
			items = append(items, item)
		}
		return fmt.Errorf("there are over %d files to upload; have the job pack them", storage.MaxEntries)
	})
	return items, err
}

// shipAll returns the shipments that are left. Once one has failed, no more for its server are
// begun, but those under way and those for other servers go on.
func (a *attempt) shipAll(s *session, list []*stage.Shipment) (left []*stage.Shipment, err error) {
	if s == nil {
		return list, errNotConnected
	}
	var mu sync.Mutex
	failed := map[string]bool{}
	_ = each(a.wanted, list, func(ctx context.Context, file *stage.Shipment) error { // it cannot fail
		mu.Lock()
		skip := failed[file.URL.Server()]
		mu.Unlock()
		var failure error
		if !skip {
			failure = a.ship(ctx, s, *file)
		}
		mu.Lock()
		defer mu.Unlock()
		if skip || failure != nil {
			left, err, failed[file.URL.Server()] = append(left, file), cmp.Or(err, failure), true
		}
		return nil
	})
	return left, err
}

// ship puts one file in its place. The site tries by itself where it may, and if it fails for
// any reason the file is relayed.
func (a *attempt) ship(ctx context.Context, s *session, file stage.Shipment) error {
	way := wayTo(file.URL)
	giveBack, err := a.site.servers.turn(ctx, way)
	if err != nil {
		return err
	}
	defer giveBack()
	content := storage.ContentOf(file.Item, func(ctx context.Context, part wire.Item) (io.ReadCloser, error) {
		r, w := io.Pipe()
		go func() { w.CloseWithError(a.copyItem(ctx, w, s, part)) }()
		return r, nil
	})

	var there agentError
	if to, ok := a.forSite(ctx, s, file.Place, content); ok {
		_, err := s.ask(ctx, http.MethodPost, wire.RouteUpload+string(a.token), encoded(wire.Upload{Item: file.Item, URL: to}))
		if !errors.As(err, &there) {
			return err
		}
	}
	err = a.site.set.storage.Put(ctx, file.URL, content)
	here, failed := errors.AsType[*storage.Error](err)
	switch {
	case err == nil && there != "":
		a.site.detour(way, string(there))
	case failed:
		a.site.servers.detours.forget(way) // the site may now have the better way
		if there != "" && !strings.HasSuffix(string(there), here.Cause) {
			return fmt.Errorf("%w; from %s: %s", err, a.site.name, string(there))
		}
	}
	return err
}

// A server is often slower than the site, and what the site has sent ahead waits in memory:
// a stream's whole window. So only a few relays ask for all at once, and the others for a piece
// at a time.
const (
	maxWideRelays = 2
	relayPiece    = 256 << 10
)

// copyItem copies an item's content from the site.
func (a *attempt) copyItem(ctx context.Context, w io.Writer, s *session, rest wire.Item) error {
	for wide := a.site.set.wideRelays; rest.Size > 0; {
		piece := rest
		if piece.Size > relayPiece && wide.TryAcquire(1) {
			defer wide.Release(1) // it is the last
		} else {
			piece.Size = min(piece.Size, relayPiece)
		}
		answer, err := s.request(ctx, http.MethodPost, wire.RouteItem+string(a.token), encoded(piece))
		if err != nil {
			return err
		}
		n, err := io.Copy(w, answer)
		if _ = answer.Close(); err != nil || n != piece.Size { // a file that is short fails the upload
			return err
		}
		rest.Offset, rest.Size = rest.Offset+n, rest.Size-n
	}
	return nil
}

// forSite returns the URL at which the site may put the content by itself.
func (a *attempt) forSite(ctx context.Context, s *session, p stage.Place, content storage.Content) (job.URL, bool) {
	// With no account named, the site's ssh might log in as somebody else.
	ambiguous := p.URL.Scheme == job.SFTP && p.URL.User == ""
	if !s.elsewhere || p.Private || ambiguous || a.site.servers.detours.get(wayTo(p.URL)) {
		return job.URL{}, false
	}
	to, err := a.site.set.storage.DelegatePut(ctx, p.URL, content)
	return to, err == nil && !meansThisMachine(to)
}
