package main

import (
	"os"
	"path/filepath"
	"regexp"
)

// What gcc prints of a header, which has no comments and no names of parameters. A macro
// whose name ends in _ is the header's own business.
var (
	function = regexp.MustCompile(`\*/ extern (.*\bdrmaa_\w+ \(.*\));$`)
	constant = regexp.MustCompile(`^(#define DRMAA_\w*[A-Z0-9] .*)$`)
)

// describeHeader returns a promise for each function and each constant of a C header.
func describeHeader(root, header string) ([]string, error) {
	macros, err := output(root, "gcc", "-x", "c", "-E", "-dM", header)
	if err != nil {
		return nil, err
	}
	prototypes, err := prototypesOf(root, header)
	if err != nil {
		return nil, err
	}
	var promises []string
	for pattern, printed := range map[*regexp.Regexp][]string{constant: macros, function: prototypes} {
		for _, line := range printed {
			if m := pattern.FindStringSubmatch(line); m != nil {
				promises = append(promises, filepath.Base(header)+": "+m[1])
			}
		}
	}
	return promises, nil
}

func prototypesOf(root, header string) ([]string, error) {
	dir, err := os.MkdirTemp("", "api")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// Not /dev/stdout: after an error, gcc removes the file that it was given.
	file := filepath.Join(dir, "prototypes")
	if _, err := output(root, "gcc", "-x", "c", "-fsyntax-only", "-aux-info", file, header); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(file)
	return lines(string(text)), err
}
