package codec

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type sample struct {
	Name   string    `json:"name,omitempty"`
	Number *int      `json:"number,omitempty"`
	Flag   *bool     `json:"flag,omitempty"`
	Text   *string   `json:"text,omitempty"`
	At     time.Time `json:"at,omitzero"`
}

func TestRoundTrip(t *testing.T) {
	for name, want := range map[string]sample{
		"nothing set":       {},
		"set to zero":       {Number: new(0), Flag: new(false), Text: new("")},
		"a name in Latin-1": {Name: "caf\xe9"},
		"nanoseconds":       {At: time.Unix(1_900_000_000, 123_456_789)},
	} {
		got, err := Decode[sample](Encode(want))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestUnknownFieldsAreSkipped(t *testing.T) {
	got, err := Decode[sample](Encode(map[string]string{"name": "old", "added": "new"}))
	if err != nil || got.Name != "old" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNextTellsATornValueFromTheEnd(t *testing.T) {
	whole := Encode(sample{Name: "whole"})
	for rest, want := range map[string]error{"": io.EOF, string(whole[:len(whole)-1]): io.ErrUnexpectedEOF} {
		r := NewReader(io.MultiReader(bytes.NewReader(whole), bytes.NewBufferString(rest)))
		if got, err := Next[sample](r); err != nil || got.Name != "whole" {
			t.Errorf("the first value: %+v, %v", got, err)
		}
		if _, err := Next[sample](r); !errors.Is(err, want) {
			t.Errorf("with %q left: got %v, want %v", rest, err, want)
		}
	}
}
