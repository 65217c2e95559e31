package batch

import (
	"strings"
	"testing"
)

func mustOpen(t *testing.T, kind string, s Settings) System {
	t.Helper()
	system, err := New(kind, s)
	if err != nil {
		t.Fatal(err)
	}
	return system
}

// wantRefused checks that each of the settings gives an error that has its key.
func wantRefused(t *testing.T, kind string, bad map[string]Settings) {
	t.Helper()
	for want, s := range bad {
		if _, err := New(kind, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q in it", s, err, want)
		}
	}
}
