package wire

import (
	"errors"
	"io"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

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

func TestGatheredNewsWaitsForCompanyOrItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		o, news := NewOutbox(w), codec.NewReader(r)
		defer o.Close()
		defer r.Close()
		for _, c := range []struct {
			count, others int
			want          time.Duration
		}{{1, 0, 0}, {2, 2, gatherFor}, {3, 2, 0}, {1, 5, gatherFor}} {
			began := time.Now()
			for range c.count {
				Gather(o, News{}, c.others)
			}
			for range c.count {
				if _, err := codec.Next[News](news); err != nil || time.Since(began) != c.want {
					t.Errorf("%+v: it came after %s, error %v", c, time.Since(began), err)
				}
			}
		}
	})
}

func TestHashIsNoPath(t *testing.T) {
	const sum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	for h, want := range map[Hash]bool{sum: true, "": false, Hash(sum[2:]): false, Hash("../" + sum[3:]): false} {
		if h.Valid() != want {
			t.Errorf("%q: valid is %t", h, !want)
		}
	}
}
