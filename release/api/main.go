// Api fails if the Go packages client and drmaa, or drmaa.h, no longer offer all that
// they did at the last release. From the repository's root:
//
//	go run ./release/api          # check
//	go run ./release/api -renew   # at a release: promise all that they offer now
//
// An API is a list of promises, one a line, so written that a compatible change only adds
// lines. Unlike apidiff's export data, such a list can be reviewed, outlasts a change of
// compiler, and holds the names of fields in JSON.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Where things lie, from the repository's root.
const (
	releasedFile = "release/api/released.txt"
	headerFile   = "drmaa/libdrmaa/drmaa.h"
)

var publicPackages = []string{"./client", "./drmaa"}

func main() {
	renew := flag.Bool("renew", false, "write the present API to "+releasedFile)
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	do := check
	if *renew {
		do = record
	}
	if err := do("."); err != nil {
		fmt.Fprintln(os.Stderr, "api:", err)
		os.Exit(1)
	}
}

// check returns an error that lists each promise that the tree at root has broken.
func check(root string) error {
	text, err := os.ReadFile(filepath.Join(root, releasedFile))
	if err != nil {
		return fmt.Errorf("%w; run this in the repository's root", err)
	}
	released := lines(string(text))
	if len(released) == 0 {
		return errors.New(releasedFile + " is empty; restore it")
	}
	now, err := offered(root)
	if err != nil {
		return err
	}
	if gone := broken(released, now); len(gone) > 0 {
		return fmt.Errorf("programs may rely on these lines of %s, which no longer hold:\n\t%s\nkeep each as it was, and add the new beside it",
			releasedFile, strings.Join(gone, "\n\t"))
	}
	return nil
}

func record(root string) error {
	now, err := offered(root)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, releasedFile), []byte(strings.Join(now, "\n")+"\n"), 0o644)
}

// offered returns the promises that the tree at root makes, sorted.
func offered(root string) ([]string, error) {
	packages, err := load(root, publicPackages)
	if err != nil {
		return nil, err
	}
	inC, err := describeHeader(root, headerFile)
	if err != nil {
		return nil, err
	}
	all := append(describePackages(packages), inC...)
	slices.Sort(all)
	return slices.Compact(all), nil
}

func broken(released, now []string) []string {
	return slices.DeleteFunc(slices.Clone(released), func(p string) bool { return slices.Contains(now, p) })
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// output runs a program in dir, and returns the lines that it prints.
func output(dir, program string, args ...string) ([]string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return lines(string(out)), nil
}
