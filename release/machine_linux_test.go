package release

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/testbed"
)

// A machine is a copy of this one, on which root may install what it likes: an overlay
// whose changes stay in memory, seen only in the tests' mount namespace.
type machine struct {
	t    *testing.T
	user *testbed.Account
	// root is the machine's /, and changes has all that was written there.
	root, changes string
}

// newMachine returns a machine with one ordinary user, on which dist is /tmp/dist.
func newMachine(t *testing.T, dist string) *machine {
	t.Helper()
	// Before any mount: it leaves the test unless that is root's, in namespaces of its own.
	user := testbed.Accounts(t, "ada")[0]
	dir := testbed.OpenDir(t)
	mount(t, "tmpfs", dir, "tmpfs", 0, "mode=755")
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	m := &machine{t: t, user: user, root: dir + "/root", changes: dir + "/changes"}
	for _, d := range []string{m.root, m.changes, dir + "/work"} {
		must(t, os.Mkdir(d, 0o755))
	}
	mount(t, "overlay", m.root, "overlay", 0, "lowerdir=/,upperdir="+m.changes+",workdir="+dir+"/work")
	// With /run empty, the package's scripts find no systemd to talk to.
	for _, d := range []string{"/run", "/tmp"} {
		mount(t, "tmpfs", m.root+d, "tmpfs", 0, "mode=1777")
	}
	must(t, os.MkdirAll(m.root+m.user.Home, 0o755))
	for _, path := range []string{"/dev", "/proc", "/sys", m.user.Home} {
		mount(t, path, m.root+path, "", unix.MS_BIND|unix.MS_REC, "")
	}
	for _, path := range []string{"/etc/passwd", "/etc/group"} {
		accounts, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(m.root+path, accounts, 0o644))
	}
	if dist != "" {
		must(t, os.Mkdir(m.root+"/tmp/dist", 0o755))
		mount(t, dist, m.root+"/tmp/dist", "", unix.MS_BIND, "")
	}
	return m
}

// asRoot runs a script that must succeed, and returns all that it printed.
func (m *machine) asRoot(script string) string {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), "/bin/bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: m.root}
	return run(m.t, cmd)
}

// asUser does so as the user, at home, with ~/.local/bin in PATH as a login would have it.
func (m *machine) asUser(script string) string {
	m.t.Helper()
	cmd := m.user.Command(m.t.Context(), "/bin/bash", "-euo", "pipefail", "-c", script)
	cmd.Env = append(cmd.Env, "PATH="+m.user.Home+"/.local/bin:/usr/bin:/bin")
	cmd.SysProcAttr.Chroot = m.root
	return run(m.t, cmd)
}

// userSees checks that a script of the user's prints a text.
func (m *machine) userSees(script, want string) {
	m.t.Helper()
	if got := m.asUser(script); !strings.Contains(got, want) {
		m.t.Errorf("%s\nprinted %q, want %q in it", script, got, want)
	}
}

// give writes a file in the user's home.
func (m *machine) give(name, text string) {
	m.t.Helper()
	m.user.Do(func() {
		path := filepath.Join(m.user.Home, name)
		must(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(m.t, os.WriteFile(path, []byte(text), 0o755))
	})
}

// added returns the paths that the machine has and this one lacks.
func (m *machine) added() (paths []string) {
	m.t.Helper()
	must(m.t, filepath.WalkDir(m.changes, func(path string, _ fs.DirEntry, err error) error {
		path = strings.TrimPrefix(path, m.changes)
		if _, absent := os.Lstat("/" + path); absent != nil {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func mount(t *testing.T, source, target, kind string, flags uintptr, options string) {
	t.Helper()
	must(t, os.NewSyscallError("mount "+target, unix.Mount(source, target, kind, flags, options)))
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
