package legacy

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	importedNames = []string{"gwd.conf", "sched.conf", "resources.conf"}
	unreadFiles   = []Note{
		{File: "job_template.default", Reason: "there is no default template; put the keys that you changed into your templates"},
		{File: "gwrc", Reason: "Gridwright does not read it; a rule's env sets variables for its MADs"},
	}
)

// readAll reads each file once. It notes the other configuration files of directories.
func readAll(paths []string, location string) (files []*file, unread []Note, err error) {
	seen := map[string]bool{}
	for _, given := range paths {
		found, others, err := expand(given)
		if err != nil {
			return nil, nil, err
		}
		unread = append(unread, others...)
		for _, path := range found {
			f, err := readFile(path, location)
			if err != nil {
				return nil, nil, err
			}
			if !seen[f.absolute] {
				files, seen[f.absolute] = append(files, f), true
			}
		}
	}
	return files, unread, nil
}

// expand returns the files that a path stands for.
func expand(path string) (found []string, unread []Note, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil, err
	}
	for _, dir := range []string{filepath.Join(path, "etc"), path} {
		for _, name := range importedNames {
			if file := filepath.Join(dir, name); exists(file) {
				found = append(found, file)
			}
		}
		if found == nil {
			continue
		}
		for _, n := range unreadFiles {
			if n.File = filepath.Join(dir, n.File); exists(n.File) {
				unread = append(unread, n)
			}
		}
		return found, unread, nil
	}
	return nil, nil, fmt.Errorf("%s has no gwd.conf, sched.conf or resources.conf, nor has its etc; name the files", path)
}

func readFile(path, location string) (*file, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFileBytes:
		return nil, fmt.Errorf("%s: the file is larger than the limit of 1 MiB; check that it is the one you meant", path)
	}
	f, err := parse(path, string(text))
	if err != nil {
		return nil, err
	}
	if f.absolute, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	dir := filepath.Dir(f.absolute)
	if filepath.Base(dir) == "etc" {
		location = filepath.Dir(dir)
	}
	f.location, err = filepath.Abs(cmp.Or(location, dir))
	return f, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
