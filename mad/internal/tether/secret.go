package tether

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const secretFile = "secret"

// A secret is what a site's doors and pilots share.
type secret [ed25519.SeedSize]byte

func readSecret(dir string) (secret, error) {
	data, err := readAfresh(dir, secretFile)
	if err != nil {
		return secret{}, err
	}
	if len(data) != len(secret{}) {
		return secret{}, fmt.Errorf("%s is damaged; remove it, and a new one will be made", filepath.Join(dir, secretFile))
	}
	return secret(data), nil
}

// ensureSecret returns the secret in dir, which it makes if there is none.
func ensureSecret(dir string) (secret, error) {
	s, err := readSecret(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	draft, err := os.CreateTemp(dir, "."+secretFile)
	if err != nil {
		return s, err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // a draft that stays does no harm
	rand.Read(s[:])
	_, err = draft.Write(s[:])
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return s, err
	}
	// A link, unlike a rename, lets only the first of two makers win, also on NFS.
	if err := os.Link(draft.Name(), filepath.Join(dir, secretFile)); err != nil && !errors.Is(err, fs.ErrExist) {
		return s, err
	}
	return readSecret(dir)
}
