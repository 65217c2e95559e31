package gwd

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// limits bound what connections from the network can take.
type limits struct {
	// strangers caps the connections that have shown no token yet, and patience is how
	// long each has to do so, its handshake included.
	strangers int
	patience  time.Duration
	// perUser and known cap the rest.
	perUser, known int
}

var remoteLimits = limits{strangers: 512, patience: 10 * time.Second, perUser: 512, known: 4096}

// A gate keeps count of the connections from the network. Strangers have a room of their
// own, so however many come, they take nothing from clients that have shown a token.
type gate struct {
	limits

	mu      sync.Mutex
	waiting []stranger // oldest first
	userOf  map[net.Conn]int
	held    map[int]int // by user
}

type stranger struct {
	conn   net.Conn
	origin netip.Prefix
	timer  *time.Timer
}

func newGate(l limits) *gate {
	return &gate{limits: l, userOf: map[net.Conn]int{}, held: map[int]int{}}
}

// arrive takes in a new connection. If the room is full another stranger goes, since
// turning the newcomer away would let idle connections lock everybody out.
func (g *gate) arrive(conn net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	timer := time.AfterFunc(g.patience, func() { _ = conn.Close() })
	if g.waiting = append(g.waiting, stranger{conn, originOf(conn), timer}); len(g.waiting) > g.strangers {
		out := greediest(g.waiting)
		g.forget(out)
		_ = out.Close()
	}
}

// originOf returns a connection's address, or with IPv6 the /64 that one machine may have.
func originOf(conn net.Conn) netip.Prefix {
	addr := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	origin, _ := addr.Prefix(min(64, addr.BitLen())) // the length fits
	return origin
}

// greediest returns the oldest connection of the origin that has most.
func greediest(strangers []stranger) net.Conn {
	count := map[netip.Prefix]int{}
	for _, s := range strangers {
		count[s.origin]++
	}
	return slices.MaxFunc(strangers, func(a, b stranger) int { return count[a.origin] - count[b.origin] }).conn
}

// admit moves a connection that has shown a user's token out of the strangers' room.
func (g *gate) admit(conn net.Conn, uid int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, known := g.userOf[conn]; known {
		return nil
	}
	switch {
	case g.held[uid] >= g.perUser:
		return limited("you have %d connections to the daemon, which is the limit; end some of your clients", g.perUser)
	case len(g.userOf) >= g.known:
		return unavailable("the daemon has %d remote connections, which is the limit; try again later", g.known)
	}
	g.forget(conn)
	g.userOf[conn] = uid
	g.held[uid]++
	return nil
}

// leave notes that a connection has been closed.
func (g *gate) leave(conn net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forget(conn)
}

func (g *gate) forget(conn net.Conn) {
	if uid, known := g.userOf[conn]; known {
		delete(g.userOf, conn)
		g.held[uid]--
	} else if i := slices.IndexFunc(g.waiting, func(s stranger) bool { return s.conn == conn }); i >= 0 {
		g.waiting[i].timer.Stop()
		g.waiting = slices.Delete(g.waiting, i, i+1)
	}
}
