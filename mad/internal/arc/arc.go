// Package arc owns the REST interface of an ARC computing element: its jobs and their
// session directories, delegations, xRSL, and the GLUE 2 document in which it describes
// itself. It makes a [batch.Element] of them.
//
// Start at [New]. A census asks about all jobs at once, on behalf of those who poll one.
//
// It speaks version 1.0, which ARC 6 and 7 have alike, and 1.1 only to delegate a token.
// It asks for XML: in JSON, ARC 6 gives one result as an object and several as an array.
package arc

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/credential"
)

// A Config says how to reach one computing element.
type Config struct {
	// Endpoint is a host, a host and a port, or a URL.
	Endpoint string
	Wallet   *credential.Wallet
	// Options are relations of xRSL for every job. Drop names generated ones to leave out.
	Options, Drop []string
	// Dir is for what must outlast the process.
	Dir string
	// Interval is the time between questions about the jobs.
	Interval time.Duration
}

type element struct {
	*client
	choices
	delegation *delegation
	census     *census
	glue       *glueCache
}

// New returns the [batch.Element] that c describes. It contacts nobody.
func New(c Config) (batch.Remote, error) {
	base, err := serviceURL(c.Endpoint)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(c.Options, c.Drop)
	if err != nil {
		return nil, err
	}
	server := newClient(base, c.Wallet)
	return &element{
		client: server, choices: chosen,
		delegation: newDelegation(server, c.Dir), census: newCensus(server, c.Interval), glue: &glueCache{keep: glueRests * c.Interval},
	}, nil
}

// Make asks about no job at all, which only a user who is admitted may.
func (e *element) Make(ctx context.Context, _ string) error {
	_, err := e.askJobs(ctx, request{method: http.MethodPost, path: "1.0/jobs?action=status", text: "<jobs/>", kind: xmlType})
	return e.locate(err)
}

func (e *element) Contact() string {
	u, _ := url.Parse(e.base) // it was made from one
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443")) + "/nordugrid"
}

func (e *element) Close() { e.wallet.CloseIdleConnections() }
