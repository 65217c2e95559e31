package info

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/gridwright/gridwright/internal/host"
)

// A File is a [Source] in either of GridWay's static forms: lines of attributes, or a
// list with a host's name and the file of its attributes on each line.
type File struct {
	Path string
	// Root is where the list's relative paths start. With none, that is the nearest
	// directory above the list that has the file, as $GW_LOCATION would.
	Root string
}

// Discover reads the files. A read from a hung mount cannot be cut short, so it is left
// to end by itself.
func (f File) Discover(ctx context.Context) (Answer, error) {
	var a Answer
	done := make(chan error, 1)
	go func() {
		var err error
		a, err = f.read()
		done <- err
	}()
	select {
	case err := <-done:
		return a, err
	case <-ctx.Done():
		return Answer{}, fmt.Errorf("read %s: %w", f.Path, ctx.Err())
	}
}

func (f File) read() (a Answer, err error) {
	lines, err := readFile(f.Path)
	if err != nil {
		return a, err
	}
	if len(lines) > 0 && assignment.MatchString(lines[0].text) {
		a.addHosts(lines, "")
		return a, nil
	}
	for _, l := range lines {
		f.addListed(&a, l)
	}
	return a, nil
}

// Monitor reads the files.
func (f File) Monitor(ctx context.Context, _ []string) (Answer, error) { return f.Discover(ctx) }

// Close does nothing.
func (File) Close() {}

var assignment = regexp.MustCompile(`^\w+(\[\d+\])?\s*=`)

var listLine = regexp.MustCompile(`^"?([^\s\x{a0},;"]*)"?[\s\x{a0},;]*"?(.*?)"?$`)

func (f File) addListed(a *Answer, l line) {
	m := listLine.FindStringSubmatch(l.text)
	name, path := m[1], m[2]
	if err := checkHostName(name); err != nil {
		a.Warnings = append(a.Warnings, l.fault("%v", err))
		return
	}
	if path == "" {
		a.Entries = append(a.Entries, Entry{Host: host.Host{Name: name}})
		return
	}
	lines, err := readFile(f.locate(path))
	if err != nil {
		a.addUndescribed(name, l.fault("%v; correct the path, or give the source a root", err))
		return
	}
	a.addHost(name, lines)
}

func (f File) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	here := filepath.Dir(f.Path)
	for dir := here; f.Root == "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, path)); err == nil {
			return filepath.Join(dir, path)
		}
	}
	return filepath.Join(cmp.Or(f.Root, here), path)
}

func readFile(path string) ([]line, error) {
	// The open of a pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, fmt.Errorf("%s is not a plain file", path))
	}
	return readLines(path, file)
}
