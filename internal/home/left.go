package home

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

const leftName = "gwd.left"

// Leave notes how many jobs in the store are unfinished, for those who may not open it.
func (d Dir) Leave(unfinished int) error {
	if unfinished > 0 {
		return os.WriteFile(d.join(leftName), []byte(strconv.Itoa(unfinished)+"\n"), 0o600)
	}
	if err := os.Remove(d.join(leftName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Left returns what [Dir.Leave] last noted, or 0 if that is not known.
func (d Dir) Left() int {
	text, _ := os.ReadFile(d.join(leftName))
	n, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return n
}
