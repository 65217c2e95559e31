package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

// Site is where clients look for a site's shared daemon. It may be a link to the
// real directory.
const Site Dir = "/var/lib/gridwright"

// SharedMark is the file that marks the directory of a shared daemon.
func (d Dir) SharedMark() string { return d.join("shared") }

// IsShared reports whether the directory holds the mark.
func (d Dir) IsShared() bool {
	info, err := os.Lstat(d.SharedMark())
	return err == nil && info.Mode().IsRegular()
}

// CheckMark returns an error unless the mark is root's. Anybody can put one in a
// directory of their own, and would then be sent others' jobs and environments.
func (d Dir) CheckMark() error {
	info, err := os.Lstat(d.SharedMark())
	if err == nil && ownerOf(info) != 0 {
		err = fmt.Errorf("%s marks a shared daemon's directory, but belongs to user %d and not to root; remove it, or set GW_HOME to another directory", d.SharedMark(), ownerOf(info))
	}
	return err
}

// Hint tells how to let users find a shared daemon in the directory. It is empty if they do.
func (d Dir) Hint() string {
	here, errHere := os.Stat(string(d))
	site, errSite := os.Stat(string(Site))
	if errHere == nil && errSite == nil && os.SameFile(here, site) {
		return ""
	}
	return fmt.Sprintf("users find this daemon only by GW_HOME, unless you run: ln -s '%s' %s", strings.ReplaceAll(string(d), "'", `'\''`), Site)
}

// User is the directory in which a shared daemon's drivers work for one user.
func (d Dir) User(uid int) string { return filepath.Join(d.users(), strconv.Itoa(uid)) }

func (d Dir) users() string { return d.join("users") }

// Secure makes the directory unless it exists. Whoever can change it or the configuration
// could run commands as any user of a shared daemon, so it fails unless root alone can.
func (d Dir) Secure() error {
	if os.Geteuid() != 0 {
		return errors.New("a shared daemon runs jobs as their owners, so root must start it")
	}
	if err := makeOpen(string(d)); err != nil {
		return err
	}
	return d.checkAnyConfig()
}

// CheckShared returns an error unless clients and a shared daemon would both trust the
// directory, which has the mark. Any user may ask.
func (d Dir) CheckShared() error { return cmp.Or(d.CheckMark(), d.checkAnyConfig()) }

// checkAnyConfig is [Dir.CheckConfig] for a file that may be missing. The way to it still counts.
func (d Dir) checkAnyConfig() error {
	if err := d.CheckConfig(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Share secures the directory, lets users through to the socket and to directories of
// their own, and marks it.
func (d Dir) Share() error {
	if err := d.Secure(); err != nil {
		return err
	}
	if err := makeOpen(d.users()); err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(string(d), 0o755), os.Chmod(d.users(), 0o755)); err != nil {
		return err
	}
	const text = "This directory is a shared daemon's. Root starts it with: gw daemon --shared\n"
	return renameio.WriteFile(d.SharedMark(), []byte(text), 0o644, renameio.IgnoreUmask(), renameio.WithTempDir(string(d)))
}

// CheckConfig returns an error unless only root can change the configuration.
func (d Dir) CheckConfig() error { return rootsAlone(d.Config()) }

// makeOpen makes a directory and its parents, open to all whatever the umask, unless it
// exists. It makes nothing where another user could put something else in its place.
func makeOpen(dir string) error {
	if err := rootsAlone(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var missing []string
	for ; !exists(dir); dir = filepath.Dir(dir) {
		missing = append(missing, dir)
	}
	if len(missing) == 0 {
		return fmt.Errorf("%s is a link to nothing; make the directory that it names", dir)
	}
	for _, dir := range slices.Backward(missing) {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// maxLinks is Linux's limit on the links in one path.
const maxLinks = 40

// rootsAlone returns an error unless only root can change the file at an absolute path,
// or make the path lead elsewhere. It goes the kernel's way, link by link.
func rootsAlone(path string) error {
	at, links := "/", 0
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return err
		}
		if err := checkWriters(next, info, len(rest) > 0); err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return err
		}
		if links++; links > maxLinks {
			return fmt.Errorf("%s: %w", path, syscall.ELOOP)
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(filepath.Clean(target), "/"), rest...)
	}
	return nil
}

// checkWriters judges one step of a path. In a sticky parent, such as /tmp, others may
// add names but cannot replace root's.
func checkWriters(path string, info fs.FileInfo, parent bool) error {
	mode := info.Mode()
	switch {
	case ownerOf(info) != 0:
		return fmt.Errorf("%s belongs to user %d, who could take over the daemon; give it to root, or choose another GW_HOME", path, ownerOf(info))
	case mode&fs.ModeSymlink != 0, parent && mode&fs.ModeSticky != 0:
		return nil
	case mode&0o022 != 0:
		return fmt.Errorf("%s can be written by others than root, who could take over the daemon; run chmod go-w on it, or choose another GW_HOME", path)
	}
	return nil
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }
