package stage

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gridwright/gridwright/mad/internal/disk"
)

// A LocalError is a failure on this machine, which is no fault of the site's.
type LocalError struct{ err error }

func (e *LocalError) Error() string { return e.err.Error() }

func (e *LocalError) Unwrap() error { return e.err }

// AwaitsUser reports whether the failure is one that the user can be expected to
// end, however long that takes: a full disk, or a pipe that is not yet read.
func (e *LocalError) AwaitsUser() bool {
	return disk.Full(e) || errors.Is(e, errNoReader)
}

func local(err error) error {
	if err == nil {
		return nil
	}
	return &LocalError{err}
}

type localWriter struct{ io.Writer }

func (w localWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	return n, local(err)
}

// fill copies length bytes from r through w to file, and closes the file once
// they are on disk.
func fill(file *os.File, w io.Writer, r io.Reader, length int64) error {
	defer file.Close()
	if length == 0 {
		return nil
	}
	if n, err := io.CopyN(localWriter{w}, r, length); errors.Is(err, io.EOF) {
		return fmt.Errorf("the site shows %d of %d bytes", n, length)
	} else if err != nil {
		return err
	}
	return local(errors.Join(file.Sync(), file.Close()))
}
