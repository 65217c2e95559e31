package wire

import (
	"errors"
	"io"
	"strconv"
	"testing"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
)

func TestOutboxKeepsOrderAndNeverWaits(t *testing.T) {
	const count = 1000
	r, w := io.Pipe()
	o := NewOutbox(w)
	for i := range count { // with nobody reading yet
		Send(o, Request{Cancel: job.Token(strconv.Itoa(i))})
	}
	o.Close()
	Send(o, Request{Bye: true})

	requests := codec.NewReader(r)
	for i := range count {
		if got, err := codec.Next[Request](requests); err != nil || got.Cancel != job.Token(strconv.Itoa(i)) {
			t.Fatalf("message %d is %+v, error %v", i, got, err)
		}
	}
	if got, err := codec.Next[Request](requests); !errors.Is(err, io.EOF) {
		t.Errorf("after the close came %+v, error %v", got, err)
	}
}

func TestHashIsNoPath(t *testing.T) {
	const sum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	for h, want := range map[Hash]bool{sum: true, "": false, Hash(sum[2:]): false, Hash("../" + sum[3:]): false} {
		if h.Valid() != want {
			t.Errorf("%q: valid is %t", h, !want)
		}
	}
}
