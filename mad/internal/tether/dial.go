package tether

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/disk"
)

const (
	// networkTime is how long the network is tried. Firewalls drop packets in silence.
	networkTime = 3 * time.Second
	// answerTime is how long whoever has taken the call may take. A door is slow when all
	// its pilots come at once, and would be slower still if they turned to files.
	answerTime = 15 * time.Second
	// retryTime is the pause after a failure on the network that may pass.
	retryTime = 200 * time.Millisecond
)

// Dial connects the pilot whose own directory is own, which lies in the door's. It waits
// for a door for as long as it takes, and fails only if ctx ends or own is removed, which
// is an [fs.ErrNotExist]. The connection ends when another door is opened, and outlives ctx.
func Dial(ctx context.Context, own string) (Conn, error) {
	own, err := filepath.Abs(own)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(own)
	for began := time.Now(); ctx.Err() == nil; chans.Sleep(ctx.Done(), pace(began)) {
		if err := disk.Revisit(own); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the pilot's directory is gone: %w", err)
		}
		n, err := readNotice(dir)
		if err != nil {
			continue
		}
		if c, err := visit(ctx, own, n); err == nil {
			go endIfReplaced(c, dir, n)
			return c, nil
		}
	}
	return nil, ctx.Err()
}

// endIfReplaced is for a door that hangs or has died, as any other ends its connections itself.
// The network tells of a death, so the thousands of pilots there need seldom look.
func endIfReplaced(c *conn, dir string, n notice) {
	every := silence
	if c.Link() == pilot.Files {
		every = doorCheck
	}
	for chans.Sleep(c.closed, every) {
		if n.replaced(dir) {
			_ = c.Close()
		}
	}
}

// visit tries one door by both ways. The door may be dead, so it gives up as soon as there
// is a later one.
func visit(ctx context.Context, own string, n notice) (*conn, error) {
	dir := filepath.Dir(own)
	s, err := readSecret(dir)
	if err != nil {
		return nil, err
	}
	g, err := newGreeting(s, n.Nonce)
	if err != nil {
		return nil, err
	}
	sweepLines(own, n.Nonce)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for began := time.Now(); chans.Sleep(ctx.Done(), max(pace(began), retryTime)); {
			if n.replaced(dir) || errors.Is(disk.Revisit(own), fs.ErrNotExist) {
				return
			}
		}
	}()

	if c := visitByNetwork(ctx, g, n.Addresses); c != nil {
		return c, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return visitByFiles(ctx, g, own, n.Nonce)
}

// visitByNetwork returns nil if the door cannot be reached in that way.
func visitByNetwork(ctx context.Context, g *greeting, addresses []netip.AddrPort) *conn {
	patience, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	for {
		l := firstToAnswer(patience, g, addresses)
		if l == nil {
			return nil
		}
		// The door's second lobby may be full too.
		if c, err := g.enter(ctx, l); err == nil || errors.Is(err, errStranger) || !chans.Sleep(patience.Done(), retryTime) {
			return c
		}
	}
}

// firstToAnswer calls all the addresses at once, and returns nil if the door is at none.
// Several may lead to it, so only the winner goes on to TLS.
func firstToAnswer(ctx context.Context, g *greeting, addresses []netip.AddrPort) line {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	winner := make(chan line, 1)
	var calls sync.WaitGroup
	for _, address := range addresses {
		calls.Go(func() {
			s, err := callAt(ctx, g, address)
			if err != nil {
				return
			}
			select {
			case winner <- s:
				cancel()
			default:
				_ = s.Close()
			}
		})
	}
	calls.Wait()
	close(winner)
	return <-winner
}

func callAt(ctx context.Context, g *greeting, address netip.AddrPort) (*socket, error) {
	for {
		brief, cancel := context.WithTimeout(ctx, networkTime)
		s, err := dialSocket(brief, address)
		cancel()
		if err != nil {
			return nil, err
		}
		if err = g.call(ctx, s); err == nil {
			return s, nil
		}
		// One who hangs up may be the door, with a full lobby.
		if errors.Is(err, errStranger) || !chans.Sleep(ctx.Done(), retryTime) {
			return nil, err
		}
	}
}

func visitByFiles(ctx context.Context, g *greeting, own, nonce string) (*conn, error) {
	dir, k := filepath.Dir(own), newKnock(nonce, filepath.Base(own))
	l, err := createFileLine(k.lineDir(dir))
	if err != nil {
		return nil, err
	}
	if err := k.leave(dir); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	if err := g.call(ctx, l); err != nil {
		return nil, errors.Join(err, k.remove(dir))
	}
	return g.enter(ctx, l)
}
