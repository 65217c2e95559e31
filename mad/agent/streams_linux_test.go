package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// A network file system may have dropped writes that it had seemed to take.
func TestCaptureChecksItsFileAfterAFullDisk(t *testing.T) {
	for kept, whole := range map[string]bool{"before": true, "bef": false, "bef\x00\x00\x00": false} {
		path, notes := filepath.Join(t.TempDir(), "stdout"), make(chan string, 2)
		c, pipe, err := newCapture(path, false, &hold{patient: t.Context(), tell: func(note string) { notes <- note }})
		must(t, err)
		_, err = pipe.WriteString("before")
		must(t, err)
		c.flush()

		full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		must(t, err)
		c.mu.Lock()
		file, fullFD := c.file, int(full.Fd())
		c.file = full
		c.mu.Unlock()
		_, err = pipe.WriteString("after")
		must(t, err)
		<-notes
		must(t, os.WriteFile(path, []byte(kept), 0o600))
		must(t, unix.Dup3(int(file.Fd()), fullFD, unix.O_CLOEXEC)) // there is room again
		must(t, errors.Join(pipe.Close(), file.Close()))

		<-c.done
		equal(t, "the note at the end", <-notes, "")
		equal(t, fmt.Sprintf("whole with %q (%v)", kept, c.err), c.err == nil, whole)
	}
}
