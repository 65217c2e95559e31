package client

import (
	"context"
	"iter"
)

// A LogPiece is some bytes of a job's stream, which may end anywhere in a line.
type LogPiece struct {
	Job    JobID  `json:"job"`
	Stream Stream `json:"stream"`
	Data   []byte `json:"data,omitempty"`
	// Error, in place of Data, says why the rest of the stream could not be read.
	Error string `json:"error,omitempty"`
}

// Logs yields what the jobs that pass f have written so far, by rising ID: one stream of
// each or, if only is empty, standard output and then standard error. An empty stream has no
// piece. For many jobs it is far quicker than [Client.Log].
func (c *Client) Logs(ctx context.Context, f Filter, only Stream) iter.Seq2[LogPiece, error] {
	q := f.query()
	if only != "" {
		q.Set("stream", string(only))
	}
	return list[LogPiece](ctx, c, "/v1/logs?"+q.Encode())
}
