package ledger

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
)

// The file has an entry in JSON on each line. After a compaction, it starts with a header
// that says how many bytes were kept. It is compacted again when it has twice as many.
const (
	header      = "# kept %d\n"
	compactFrom = 256 << 10
)

func appendLine(lines []byte, e *Entry) []byte {
	buffer := bytes.NewBuffer(lines)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // only a time past the year 9999 fails, and that stage runs again
	return buffer.Bytes()
}

// write adds lines to the file under its lock, since NFS has no atomic append.
func write(path string, mode fs.FileMode, lines []byte) (*os.File, error) {
	file, size, locked, err := openLocked(path, mode)
	if err != nil {
		return nil, err
	}
	var last [1]byte
	if size == 0 {
		_ = file.Chmod(mode) // the submitter's umask counts; some file systems have no modes
	} else if _, err := file.ReadAt(last[:], size-1); err != nil || last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...) // a crash has torn the last line
	}
	if _, err := file.Write(lines); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// Where there are no locks, another machine's entry may be lost. It would only run again.
	if size += int64(len(lines)); size >= compactFrom && size >= 2*kept(file) {
		_ = compact(file) // the next append tries again
	}
	if locked {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // else closing will
	}
	return file, nil
}

// openLocked opens the file that has the name once the lock is held. A compaction may
// replace the one that was opened first.
func openLocked(path string, mode fs.FileMode) (file *os.File, size int64, locked bool, err error) {
	for {
		if file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, mode); err != nil {
			return nil, 0, false, err
		}
		locked = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) == nil
		held, err := file.Stat()
		if err != nil && !errors.Is(err, syscall.ESTALE) {
			return nil, 0, false, errors.Join(err, file.Close())
		}
		if named, _ := os.Stat(path); os.SameFile(held, named) {
			return file, held.Size(), locked, nil
		}
		_ = file.Close() // nothing was written
	}
}

func kept(file *os.File) (size int64) {
	var start [32]byte
	n, _ := file.ReadAt(start[:], 0)
	_, _ = fmt.Sscanf(string(start[:n]), header, &size) // it stays 0 before the first compaction
	return size
}

func compact(file *os.File) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	entries, err := readCurrent(file)
	if err != nil {
		return err
	}
	var lines []byte
	for _, e := range entries {
		lines = appendLine(lines, e)
	}
	lines = append(fmt.Appendf(nil, header, len(lines)), lines...)
	return renameio.WriteFile(file.Name(), lines, 0o600, renameio.WithTempDir(filepath.Dir(file.Name())), renameio.WithExistingPermissions())
}

// readCurrent returns the entries that are the latest for some key, oldest first. A line
// that is no entry is passed over: the worst that follows is that a stage runs again.
func readCurrent(r io.Reader) (entries []*Entry, err error) {
	latest := map[key]*Entry{}
	for lines := bufio.NewReaderSize(r, 64<<10); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		// NFS shows zeros where another machine has written and not yet flushed.
		var e Entry
		if json.Unmarshal(bytes.TrimLeft(line, "\x00"), &e) != nil || e.Recipe == "" {
			continue
		}
		entries = append(entries, &e)
		for _, k := range e.keys() {
			latest[k] = &e
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e *Entry) bool {
		return !slices.ContainsFunc(e.keys(), func(k key) bool { return latest[k] == e })
	}), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
