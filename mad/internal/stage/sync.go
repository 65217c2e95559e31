package stage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gridwright/gridwright/mad/internal/flight"
)

// dirSyncs lets the tasks of an array that publish together share a wait for the disk.
var dirSyncs flight.Group[string]

// syncDir puts a directory's names on disk. Some file systems cannot, and need not.
func syncDir(path string) {
	led := false
	sync := func(context.Context) error {
		led = true
		dir, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(dir.Sync(), dir.Close())
	}
	// A sync that was under way may have missed the caller's names. The next one cannot.
	if _ = dirSyncs.Join(context.Background(), path, sync); !led {
		_ = dirSyncs.Join(context.Background(), path, sync)
	}
}

// syncTree is syncDir for a directory and all below it.
func syncTree(root string) {
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			syncDir(path)
		}
		return nil
	})
}
