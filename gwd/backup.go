package gwd

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/backup"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/mad"
)

// SaveBackup makes a file, which appears whole or not at all, of what write writes.
// It returns its size. The file may not be among those that dir holds for the daemon,
// which is empty for a daemon on another machine.
func SaveBackup(dir home.Dir, path string, write func(io.Writer) error) (int64, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	own := []string{dir.Config(), dir.Socket(), dir.Log(), auditLog(dir), dir.Stderr(), dir.Lock(), dir.Owner(), dir.StartLock()}
	for _, name := range stateNames(dir) {
		own = append(own, filepath.Join(string(dir), name))
	}
	for _, entry := range own {
		if dir != "" && strings.HasPrefix(resolve(path)+"/", resolve(entry)+"/") {
			return 0, fmt.Errorf("%s belongs to the daemon; write the backup elsewhere", entry)
		}
	}
	return backup.Save(path, write)
}

// resolve returns an absolute path with no links, for a file that need not exist.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		wd, _ := unix.Getwd() // without one, the path cannot be written either
		path = wd + "/" + path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	return filepath.Join(resolve(dir), name)
}

// Backup writes a backup of a directory in which no daemon runs. It starts no job.
func Backup(ctx context.Context, dir home.Dir, w io.Writer) error {
	return offline(ctx, dir, func(s *store.Snapshot) error {
		return writeBackup(ctx, w, s, func(w *tar.Writer) error { return archive(dir, w) })
	})
}

// archive adds the packed logs and the checkpoints to a backup. A shared daemon's are its
// users' own files, which root does not open.
func archive(dir home.Dir, w *tar.Writer) error {
	if dir.IsShared() {
		return nil
	}
	return mad.Archive(string(dir), w)
}

func (d *daemon) getBackup(w *response, r *http.Request) error {
	// The files of the snapshot's jobs must stay until they are copied.
	d.sweeping.RLock()
	defer d.sweeping.RUnlock()
	s, err := d.snapshot(r.Context())
	if err != nil {
		return err
	}
	// While it is open, the store can drop nothing that has changed since.
	letGo := sync.OnceFunc(s.Close)
	defer letGo()
	w.Header().Set("Content-Type", "application/octet-stream")
	err = writeBackup(r.Context(), w, s, func(w *tar.Writer) error {
		letGo()
		if d.ownFiles != nil {
			return d.ownFiles(w)
		}
		return archive(d.home, w)
	})
	if err != nil && w.begun {
		d.log.Error("backup failed", "error", err) // the client sees only a broken stream
	}
	return err
}

// writeBackup refuses a damaged store, whose copy might take the place of a good one.
func writeBackup(ctx context.Context, w io.Writer, s *store.Snapshot, files func(*tar.Writer) error) error {
	checkup, err := check(ctx, s)
	if err != nil {
		return err
	}
	if len(checkup.Problems) > 0 {
		return &client.Error{Code: client.Internal, Message: fmt.Sprintf("the store is damaged: %s; see gw admin check", checkup.Problems[0].Problem)}
	}
	return backup.Write(ctx, w, time.Now(), s, files)
}
