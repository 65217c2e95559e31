package stage

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
	"sync"
	"testing"
)

// A meddler calls meddle before each write.
type meddler struct {
	io.Writer
	meddle func()
}

func (m meddler) Write(p []byte) (int, error) {
	m.meddle()
	return m.Writer.Write(p)
}

func TestALogThatShrinksIsArchived(t *testing.T) {
	f := New(t.TempDir())
	_, err := f.Pack(0, strings.NewReader("kept"), 4)
	must(t, err)
	last, err := f.Pack(0, strings.NewReader("lost"), 4)
	must(t, err)

	var archived bytes.Buffer
	w := tar.NewWriter(meddler{&archived, sync.OnceFunc(func() { f.submission(0).log.release(last) })})
	must(t, f.Archive(w))
	must(t, w.Close())
	r := tar.NewReader(&archived)
	_, err = r.Next()
	must(t, err)
	if got, err := io.ReadAll(r); err != nil || string(got) != "kept\x00\x00\x00\x00" {
		t.Errorf("the copy holds %q, %v", got, err)
	}
}
