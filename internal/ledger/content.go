package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A File is a file or a directory as it was at one time. One that could not be read has
// only its Path, and is like no other.
type File struct {
	Path string `json:"path"`
	// In a directory, Size is the sum of the files' and Modified the latest.
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
	// Hash is the SHA-256 of the content in hexadecimal, if that is known. A directory's
	// covers the names and hashes of all in it.
	Hash string `json:"hash,omitempty"`
	// Listing is set for a directory. It is a digest of the names, sizes and times in it.
	Listing string `json:"listing,omitempty"`
}

// Known reports whether the file could be read.
func (f File) Known() bool { return !f.Modified.IsZero() || f.Listing != "" }

// A Hasher returns the [File.Hash] of a regular file, or "" to leave it unknown.
type Hasher func(path string, info fs.FileInfo) (string, error)

func noHash(string, fs.FileInfo) (string, error) { return "", nil }

func readHash(path string, _ fs.FileInfo) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return text(sum), err
}

func text(sum hash.Hash) string { return hex.EncodeToString(sum.Sum(nil)) }

// Describe returns what is at path, which starts at dir unless it is absolute. Each file's
// time is taken before its content, so an edit meanwhile shows as a change later.
func Describe(dir, path string, hasher Hasher) (File, error) {
	whole := path
	if !filepath.IsAbs(path) {
		whole = filepath.Join(dir, path)
	}
	info, err := os.Stat(whole)
	f := File{Path: path}
	switch {
	case err != nil:
	case info.IsDir():
		w := walk{File: f, hasher: hasher, listing: sha256.New(), content: sha256.New()}
		err = w.directory(whole, "")
		f = w.result()
	case info.Mode().IsRegular():
		f.Size, f.Modified = info.Size(), info.ModTime().UTC()
		f.Hash, err = hasher(whole, info)
	}
	if err != nil {
		return File{Path: path}, err
	}
	return f, nil
}

// A walk sums up a directory as staging copies it: a link to a file stands for the file,
// other links stay links, and Gridwright's own files are left out.
type walk struct {
	File
	hasher           Hasher
	listing, content hash.Hash
	unhashed         bool
}

func (w *walk) result() File {
	if w.Listing = text(w.listing); !w.unhashed {
		w.Hash = text(w.content)
	}
	return w.File
}

func (w *walk) directory(path, name string) error {
	children, err := os.ReadDir(path)
	for i := 0; i < len(children) && err == nil; i++ {
		if child := children[i]; !strings.HasPrefix(child.Name(), ".gw-") {
			err = w.child(filepath.Join(path, child.Name()), name+"/"+child.Name(), child.IsDir())
		}
	}
	return err
}

func (w *walk) child(path, name string, isDir bool) error {
	both := io.MultiWriter(w.listing, w.content)
	if isDir {
		fmt.Fprintf(both, "%q directory\n", name)
		return w.directory(path, name)
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		if target, err := os.Readlink(path); err == nil {
			fmt.Fprintf(both, "%q link %q\n", name, target)
		}
		return nil
	}
	if w.Size += info.Size(); info.ModTime().After(w.Modified) {
		w.Modified = info.ModTime().UTC()
	}
	sum, err := w.hasher(path, info)
	w.unhashed = w.unhashed || sum == ""
	fmt.Fprintf(w.listing, "%q %d %d\n", name, info.Size(), info.ModTime().UnixNano())
	fmt.Fprintf(w.content, "%q %s\n", name, sum)
	return err
}
