package storage

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/transport"
)

const (
	// loginIdle is how long a login outlasts its last use.
	loginIdle = 30 * time.Second
	// loginGrace is how long a call may go on after its context has ended. SFTP cannot take
	// a request back, so the login then ends, for all who share it.
	loginGrace = 2 * time.Second
	// longestBar is the longest time for which a refusal stands. Centres ban those who try often.
	longestBar = 15 * time.Minute
)

// logins keeps one ssh for each server, which all transfers share.
type logins struct {
	credentials func() *Credentials
	options     Options

	mu       sync.Mutex
	byServer map[string]*login
}

type login struct {
	// ready is closed when client or err is set.
	ready  chan struct{}
	client *sftp.Client
	err    error
	// until is how long err is the answer to all who come, and bar how long that has been.
	until time.Time
	bar   time.Duration
	// life ends with the connection.
	life   context.Context
	hangUp context.CancelFunc

	// Guarded by the mutex of the logins.
	users int
	idle  *time.Timer
}

// stands reports whether the login, or its failure, is still of use.
func (l *login) stands() bool {
	return l.life.Err() == nil || chans.Closed(l.ready) && time.Now().Before(l.until)
}

// use returns the client for u's server. Call release when done with it.
func (ls *logins) use(ctx context.Context, u job.URL) (c *sftp.Client, release func(), err error) {
	l := ls.join(u)
	select {
	case <-l.ready:
		err = l.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		ls.leave(u, l)
		return nil, nil, err
	}
	using, done := context.WithCancel(l.life)
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-using.Done():
		case <-time.After(loginGrace):
			l.hangUp()
		}
	})
	return l.client, func() { stop(); done(); ls.leave(u, l) }, nil
}

func (ls *logins) join(u job.URL) *login {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byServer[u.Server()]
	if l == nil || !l.stands() {
		bar := ls.options.Patience
		if l != nil && chans.Closed(l.ready) {
			bar = min(max(bar, 2*l.bar), longestBar)
		}
		l = &login{ready: make(chan struct{})}
		l.life, l.hangUp = context.WithCancel(context.Background())
		ls.byServer[u.Server()] = l
		go ls.hold(l, u, bar)
	}
	if l.users++; l.idle != nil {
		l.idle.Stop()
	}
	return l
}

func (ls *logins) leave(u job.URL, l *login) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	switch l.users--; {
	case l.users > 0:
	case ls.byServer[u.Server()] != l, !chans.Closed(l.ready):
		l.hangUp()
	default:
		l.idle = time.AfterFunc(loginIdle, l.hangUp)
	}
}

// hold logs in, and lasts as long as the connection. A refusal stands for bar.
func (ls *logins) hold(l *login, u job.URL, bar time.Duration) {
	defer l.hangUp()
	conn, err := transport.Subsystem(ls.target(u), "sftp")
	if err != nil {
		l.err = failure(ErrDenied, "%v", err)
		close(l.ready)
		return
	}
	context.AfterFunc(l.life, func() { _ = conn.Close() })
	if l.client, err = sftp.NewClientPipe(conn, conn); err == nil {
		close(l.ready)
		_ = l.client.Wait() // each call under way gets the error
		return
	}
	_ = conn.Close() // the complaint tells
	l.err, l.until = errors.New(conn.Complaint()), time.Now().Add(ls.options.Patience/2)
	if why, refused := conn.Refusal(); refused {
		l.err = failure(ErrDenied, "%s; ssh must get in there with no prompt", strings.TrimSuffix(why, "."))
		l.until, l.bar = time.Now().Add(bar), bar
	} else if conn.Complaint() == "" {
		l.err = err
	}
	close(l.ready)
}

func (ls *logins) target(u job.URL) transport.Target {
	server := url.URL{Host: u.Host}
	t := transport.Target{SSH: server.Hostname(), Askpass: ls.options.Askpass}
	t.Options = append(t.Options, ls.options.SSHOptions...)
	if u.User != "" {
		t.Options = append(t.Options, "-l", u.User)
	}
	if server.Port() != "" {
		t.Options = append(t.Options, "-p", server.Port())
	}
	for _, name := range [...]string{"SSH_AUTH_SOCK", "KRB5CCNAME"} {
		if value := ls.credentials().get(name); value != "" {
			t.Credentials = append(t.Credentials, name+"="+value)
		}
	}
	return t
}

func (ls *logins) reset() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.byServer {
		if l.users == 0 {
			l.hangUp()
		}
	}
	clear(ls.byServer)
}
