package child

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/internal/vet"
)

const (
	// A short answer must come within answerPatience, and have at most maxAnswer bytes.
	answerPatience = 30 * time.Second
	maxAnswer      = 1 << 20
	// purgeChunk is how many submissions' files go in that time.
	purgeChunk = 1000
	// maxPosing bounds the questions on their way to the child. One that has stopped reading
	// holds them up, even after their askers have left.
	maxPosing = 8
)

var errSilent = fmt.Errorf("the user's drivers have not answered for %s", answerPatience)

// Route returns how a site is reached, and whether that is only through its user's login.
// It is the user's own word, and fit only to be shown to them.
func (s *Set) Route(ctx context.Context, site string) (c mad.Site, byLogin bool, err error) {
	data, err := s.askBriefly(ctx, question{Route: &site})
	if err != nil {
		return c, false, err
	}
	r, err := codec.Decode[route](data)
	return r.Site, r.ByLogin, err
}

// Vitals asks the agents of the named sites. Like a route, the answer is fit only for the user.
func (s *Set) Vitals(ctx context.Context, names []string) (mad.Vitals, error) {
	names = append([]string{}, names...) // nil would travel as no question
	data, err := s.askBriefly(ctx, question{Vitals: &names})
	if err != nil {
		return mad.Vitals{}, err
	}
	if countItems(data) > maxItems {
		return mad.Vitals{}, fmt.Errorf("the answer of the user's drivers has over %d values", maxItems)
	}
	return codec.Decode[mad.Vitals](data)
}

// ReadLog copies a stream to w, for as long as ctx lasts.
func (s *Set) ReadLog(ctx context.Context, q mad.LogQuery, w io.Writer) error {
	return s.ask(ctx, question{Log: &q}, w)
}

// Script returns the batch script that a site would get for work.
func (s *Set) Script(ctx context.Context, site string, token job.Token, w *job.Work) (string, error) {
	data, err := s.askBriefly(ctx, question{Script: &job.Order{Site: site, Token: token, Work: w}})
	return string(data), err
}

// Purge removes all that the set keeps for finished submissions, which come in order.
func (s *Set) Purge(ctx context.Context, extents []mad.Extent) error {
	for chunk := range slices.Chunk(extents, purgeChunk) {
		if _, err := s.askBriefly(ctx, question{Purge: chunk}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) askBriefly(ctx context.Context, q question) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerPatience, errSilent)
	defer cancel()
	var answer briefAnswer
	err := s.ask(ctx, q, &answer)
	return answer.data.Bytes(), err
}

type briefAnswer struct{ data bytes.Buffer }

func (a *briefAnswer) Write(p []byte) (int, error) {
	if a.data.Len()+len(p) > maxAnswer {
		return 0, fmt.Errorf("the answer of the user's drivers is longer than %d MiB", maxAnswer>>20)
	}
	return a.data.Write(p)
}

// ask copies the answer to a question to w.
func (s *Set) ask(ctx context.Context, q question, w io.Writer) error {
	return s.exchange(ctx, q, func(stream *yamux.Stream) error { return copyAnswer(w, stream) })
}

// exchange poses a question, and gives its stream to read, which ctx interrupts.
func (s *Set) exchange(ctx context.Context, q question, read func(*yamux.Stream) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()
	s.mu.Lock()
	q.After = s.books.commands
	s.mu.Unlock()

	select {
	case s.posing <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	opened := make(chan *yamux.Stream, 1)
	go func(data []byte) {
		defer func() { <-s.posing }()
		if err := s.pose(ctx, data, opened); err != nil {
			cancel(err)
		}
	}(codec.Encode(q))
	select {
	case stream := <-opened:
		if err := read(stream); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// pose sends a question on a stream of its own, and closes that when ctx ends. Each of
// these steps may wait for the child in a way that no context ends.
func (s *Set) pose(ctx context.Context, question []byte, opened chan<- *yamux.Stream) error {
	select {
	case <-s.linked:
	case <-ctx.Done():
		return nil
	}
	stream, err := s.mux.OpenStream()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })
	opened <- stream
	_, err = stream.Write(question)
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	return err
}

func copyAnswer(w io.Writer, r io.Reader) error {
	for {
		p, _, err := readFrame[part](r, maxPart)
		switch {
		case err != nil:
			return fmt.Errorf("the answer of the user's drivers: %w", err)
		case p.Error != "":
			return errors.New(vet.Message(p.Error))
		case p.End:
			return nil
		case len(p.Data) == 0: // or it could keep the reader busy without end
			return errors.New("the answer of the user's drivers has an empty part")
		}
		if _, err := w.Write(p.Data); err != nil {
			return err
		}
	}
}
