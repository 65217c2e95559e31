package mad

import (
	"context"

	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// largeInput is the size from which a pass over a file costs more than a question to its site.
const largeInput = 64 << 20

// sendUnhashed is a [stage.Taker] that spares a large input the pass for its hash. A site
// that has no file of its size cannot have it, and so gets it at once and tells the hash.
// After any failure the input goes the usual way, which knows whom to blame.
func (a *attempt) sendUnhashed(s *session) stage.Taker {
	return func(in *stage.Input, size int64) (bool, error) {
		if size < largeInput || !s.readsURLs {
			return false, nil
		}
		// A task that joins another's transfer is told no hash, and finds the file there.
		told, source := make(chan wire.Hash, 1), *in
		_ = s.unhashed.Join(a.welcome, in.Source, func(ctx context.Context) error {
			return s.transfer(ctx, func() error {
				hash, err := s.putIfNew(ctx, source, a.site.gauge)
				told <- hash
				return err
			})
		})
		select {
		case in.Hash = <-told:
		default:
		}
		return in.Hash != "", a.welcome.Err()
	}
}

// putIfNew returns no hash unless the site has taken one version of the file.
func (s *session) putIfNew(ctx context.Context, in stage.Input, g gauge) (wire.Hash, error) {
	text, changed, err := s.putFile(ctx, wire.RouteContent+"?"+wire.IfNew, in, g)
	if hash := wire.Hash(text); err == nil && !changed && hash.Valid() {
		return hash, nil
	}
	return "", err
}
