package store

import (
	"os"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func TestOpenOutwaitsALockThatIsAboutToGo(t *testing.T) {
	dir := t.TempDir()
	held := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := held.Lock(); err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = held.Unlock() })
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}
