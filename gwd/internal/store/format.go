package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

// Format is the version of the keys in this package and of the records in the
// engine's. It lies in a plain file, so that a newer store is refused before
// anything has touched it.
const Format = formatLessons

// The formats. A store keeps each until it needs a later one.
const (
	formatWhole   = 1
	formatGaps    = 2 // an ID that has been used may have no submission
	formatFlows   = 3 // a submission may be a part of a workflow, which has its dependencies
	formatUsers   = 4 // there are records of users, and every attempt that ends is added to the accounts
	formatLessons = 5 // there are records of what users' jobs have shown
)

// raise marks the store before the first write that needs a format. Until then, a program
// that knows only the earlier ones can still use it.
func (s *Store) raise(format int) error {
	if s.format >= format {
		return nil
	}
	if err := writeFormat(s.space.dir, format); err != nil {
		return err
	}
	s.format = format
	return SyncDir(s.space.dir)
}

const formatFile = "FORMAT"

func writeFormat(dir string, format int) error {
	return renameio.WriteFile(filepath.Join(dir, formatFile), fmt.Appendln(nil, format), 0o600, renameio.WithTempDir(dir))
}

func readFormat(dir string) (int, error) {
	path := filepath.Join(dir, formatFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || format < 1 {
		return 0, fmt.Errorf("%s does not hold a format number", path)
	}
	return format, CheckFormat(format)
}

// errNewer marks a format that this program does not know.
var errNewer = errors.New("use the newer gw that wrote it")

// CheckFormat refuses a format that is newer than this program.
func CheckFormat(format int) error {
	if format > Format {
		return fmt.Errorf("it has format %d, and this program knows formats up to %d; %w", format, Format, errNewer)
	}
	return nil
}
