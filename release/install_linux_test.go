package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

const (
	platform = "linux-" + runtime.GOARCH
	// A package is tried where Grid Engine's DRMAA library is installed, which it must suit.
	gridEngine = "/usr/lib/gridengine-drmaa"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestBuildRefusesMistakes(t *testing.T) {
	testbed.Need(t, "bash")
	for args, want := range map[string]string{
		"1.2.3":                     "not like v1.2.3",
		"v1.2.3 v1.2.4":             "unexpected argument v1.2.4",
		"--fast":                    "unexpected argument --fast",
		"--platforms":               "--platforms needs a value",
		"--platforms windows-amd64": "unknown platform windows-amd64",
	} {
		out, err := exec.CommandContext(t.Context(), "bash", append([]string{"build"}, strings.Fields(args)...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("build %s: %v, %q; want a failure with %q", args, err, out, want)
		}
	}
}

// TestRelease builds one, unless TESTBED_RELEASE names the directory of this checkout's.
func TestRelease(t *testing.T) {
	if !testbed.Heavy(t) {
		return
	}
	dist := os.Getenv("TESTBED_RELEASE")
	if dist == "" {
		dist = build(t, "v1.2.3-rc.1", "umask 022")
	}
	archives, _ := filepath.Glob(dist + "/gridwright-*-" + platform + ".tar.gz")
	if len(archives) != 1 {
		t.Fatalf("%s should have one archive for %s, and has %q", dist, platform, archives)
	}
	version := "v" + strings.TrimSuffix(strings.TrimPrefix(filepath.Base(archives[0]), "gridwright-"), "-"+platform+".tar.gz")

	t.Run("archive", func(t *testing.T) { testArchive(newMachine(t, dist), version) })
	t.Run("package", func(t *testing.T) { testPackage(newMachine(t, dist), version) })
	t.Run("lintian", func(t *testing.T) {
		testbed.Need(t, "lintian")
		newMachine(t, dist).asUser("lintian --fail-on error,warning /tmp/dist/*_" + runtime.GOARCH + ".deb")
	})
	t.Run("reproducible", func(t *testing.T) {
		again := build(t, version, "umask 077; export TZ=Asia/Tokyo")
		check := exec.CommandContext(t.Context(), "sha256sum", "--check", again+"/SHA256SUMS")
		check.Dir = dist
		run(t, check)
	})
}

// build makes a release for this platform in a shell that has run setup, and returns its directory.
func build(t *testing.T, version, setup string) string {
	t.Helper()
	dist := testbed.OpenDir(t)
	run(t, exec.CommandContext(t.Context(), "bash", "-c", setup+`; exec bash build "$@"`, "-", "--out", dist, "--platforms", platform, version))
	return dist
}

func testArchive(m *machine, version string) {
	testbed.Need(m.t, "man")
	m.asUser(`(cd /tmp/dist && sha256sum --check SHA256SUMS)
		tar -xzf /tmp/dist/gridwright-*-` + platform + `.tar.gz`)
	m.userSees("gridwright-*/bin/gwd -v", version)
	m.userSees("cat gridwright-*/LICENSE", "Apache License")
	m.userSees("grep ^======== gridwright-*/share/doc/gridwright/THIRD-PARTY-LICENSES", "github.com/dgraph-io/badger")
	checkout, err := filepath.Abs("..")
	must(m.t, err)
	m.userSees(fmt.Sprintf("grep -lF %q gridwright-*/bin/gw || echo trimmed", checkout+"/cli/"), "trimmed")

	m.asUser(`gridwright-*/bin/gw install ~/.local/bin
		diff -r --no-dereference gridwright-*/bin ~/.local/bin
		diff -r --exclude=doc gridwright-*/share ~/.local/share
		rm -r gridwright-*`)
	m.userSees("man -w gw", m.user.Home+"/.local/share/man/man1/gw.1")
	runsAJob(m)
	sendsTheOtherAgent(m, "~/.local/bin")

	m.asUser("gw daemon stop\n" + quoted(m.t, "../docs/install.md", `(?m)^cd ~/.local\n[^\x60]*`))
	if left := m.asUser("find .local ! -type d"); left != "" {
		m.t.Errorf("the manual's way to remove gw left\n%s", left)
	}
}

func testPackage(m *machine, version string) {
	testbed.Need(m.t, "dpkg", "man", "gcc", gridEngine+"/lib/libdrmaa.so")
	install := "dpkg -i /tmp/dist/gridwright_*_" + runtime.GOARCH + ".deb"
	m.asRoot("ldconfig") // whose links for other libraries are not ours
	before := m.added()
	m.asRoot(install)
	m.userSees("gw version", version)
	runsAJob(m)
	m.userSees("gwps", "JID")
	m.userSees("man -w gw gwsubmit", "/usr/share/man/man1/gw.1.gz")
	m.userSees("man gw-submit", "--wait")
	sendsTheOtherAgent(m, "/usr/libexec/gridwright")

	program, err := os.ReadFile("../examples/drmaa-c/squares.c")
	must(m.t, err)
	m.give("squares.c", string(program))
	m.userSees("readlink -f /usr/lib/libdrmaa.so", gridEngine)
	m.userSees("gcc squares.c -I/usr/lib/gridwright/include -L/usr/lib/gridwright/lib -ldrmaa && ./a.out", "sum = 55")
	// A program that was linked with Grid Engine's library.
	m.userSees("gcc squares.c -I/usr/lib/gridwright/include -ldrmaa && LD_LIBRARY_PATH=/usr/lib/gridwright/lib ./a.out", "sum = 55")
	m.asRoot("update-alternatives --set libdrmaa.so /usr/lib/gridwright/lib/libdrmaa.so")
	m.userSees("gcc squares.c -ldrmaa && ./a.out", "sum = 55")

	// An upgrade, under a running job.
	m.asUser(`gw submit -- sh -c 'touch started; until [ -e go ]; do sleep 0.1; done; echo survived' | tee id`)
	testbed.Eventually(m.t, "the job has started", func() bool { _, err := os.Stat(m.user.Home + "/started"); return err == nil })
	m.asRoot(install)
	m.userSees("gw daemon stop; touch go; gw wait $(cat id); gw logs $(cat id); gw daemon stop", "survived")
	m.userSees("readlink /etc/alternatives/libdrmaa.so", "gridwright")

	if _, err := exec.LookPath("systemd-analyze"); err == nil {
		if out := m.asRoot("systemd-analyze verify gridwright.service"); strings.Contains(out, "gridwright") {
			m.t.Errorf("systemd-analyze complains:\n%s", out)
		}
		m.userSees("systemctl --root=/ is-enabled gridwright || true", "disabled")
		m.asRoot("systemctl --root=/ enable gridwright")
	}

	// The shared daemon, by the unit's own lines.
	m.asRoot(`env $(sed -nE 's/^(Environment|ExecStart)=//p' /usr/lib/systemd/system/gridwright.service) &>/tmp/log &
		until GW_HOME=/var/lib/gridwright gw daemon status; do kill -0 $! || { cat /tmp/log; exit 1; }; sleep 0.1; done`)
	runsAJob(m)
	m.userSees("gw daemon status", "/var/lib/gridwright")
	m.asRoot("gw daemon stop")
	for _, agent := range m.user.Processes() {
		_ = agent.Kill() // it may have just ended
	}

	// The site's state must outlast a purge, and nothing else may.
	m.asRoot("dpkg -P gridwright; rm -r /var/lib/gridwright")
	m.userSees("readlink -f /usr/lib/libdrmaa.so", gridEngine)
	// What dpkg, man and ldconfig keep for themselves.
	records := regexp.MustCompile(`^/var/(cache/(man|ldconfig)|log|lib/dpkg/[^/]*$)`)
	left := slices.DeleteFunc(m.added(), func(path string) bool { return records.MatchString(path) || slices.Contains(before, path) })
	if len(left) > 0 {
		m.t.Errorf("dpkg -P left %q", left)
	}
}

// TestClone follows the README. Its commands are run by the tests' own user, who has Go's
// caches, but with an ordinary user's home.
func TestClone(t *testing.T) {
	if !testbed.Heavy(t) {
		return
	}
	testbed.Need(t, "git")
	commands := quoted(t, "../README.md", `(?m)^.*\bgo build .*gw install .*$`)
	m, dir := newMachine(t, ""), t.TempDir()
	// The repository is made here, as the checkout may have no history, or changes that are not in it.
	run(t, exec.CommandContext(t.Context(), "bash", "-euc", `
		git init -q --bare "$1/gridwright.git"
		git --git-dir="$1/gridwright.git" --work-tree=.. add -A :/
		git --git-dir="$1/gridwright.git" --work-tree=.. -c user.name=Test -c user.email=test@example.org commit -qm Source
		git clone -q "file://$1/gridwright.git" "$1/clone"
		cd "$1/clone"
		export GOCACHE=$(go env GOCACHE) GOMODCACHE=$(go env GOMODCACHE) XDG_CONFIG_HOME=${XDG_CONFIG_HOME:-~/.config} HOME=$2
		eval "$3"
		chown -R --reference="$HOME" "$HOME"
		rm -rf "$1/clone"`, "-", dir, m.user.Home, commands))
	runsAJob(m)
	m.userSees("gwps", "JID")
}

// quoted returns the first text in a page that matches the pattern.
func quoted(t *testing.T, page, pattern string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	must(t, err)
	found := regexp.MustCompile(pattern).Find(text)
	if found == nil {
		t.Fatalf("%s has nothing like %s", page, pattern)
	}
	return string(found)
}

func runsAJob(m *machine) {
	m.t.Helper()
	m.userSees(`gw submit --wait -- sh -c 'echo "ran as $(id -un)"'`, "ran as "+m.user.Name)
}

// sendsTheOtherAgent has a daemon log in to a site that claims the other processor. It must
// send the build in dir, which this machine then cannot run.
func sendsTheOtherAgent(m *machine, dir string) {
	m.t.Helper()
	arch, uname := "arm64", "aarch64"
	if runtime.GOARCH == arch {
		arch, uname = "amd64", "x86_64"
	}
	m.give("other/bin/ssh", "#!/bin/sh\nfor word; do :; done\n[ \"$word\" = 'exec sh' ] && exec sh\n")
	m.give("other/bin/uname", "#!/bin/sh\necho Linux "+uname+"\n")
	m.give("other/config.yaml", "sites: [{name: other, driver: ssh, ssh: other.invalid, workdir: ~/other/site}]\n")
	m.asUser(`export GW_HOME=~/other PATH=~/other/bin:$PATH
		gw site check other || true
		gw daemon stop
		cmp other/site/bin/gw-???????????????? ` + dir + "/gw-linux-" + arch)
}
