package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A Runtime is Apptainer, Podman or Docker with a store of its own, and one image.
type Runtime struct {
	// Name is the program's.
	Name string
	// Setup has the lines of sh after which a site finds the runtime and its store.
	Setup string
	// Image is a .sif file or a name in the store. It holds BusyBox and the file
	// /in-image. Where the format allows, its user is another, its entry point fails,
	// and /image/bin is on its PATH.
	Image string
	// Root is the directory that the image was made from.
	Root string

	t   testing.TB
	dir string
	env []string
}

// Containers sets up the named runtime, and builds its image from this machine's static
// BusyBox. Podman and Docker take root.
func Containers(t testing.TB, name string) *Runtime {
	t.Helper()
	require(t, name, "busybox", "tar")
	if name != "apptainer" && os.Getuid() != 0 {
		skip(t, name+" is tested as root only")
	}
	r := &Runtime{Name: name, t: t, dir: newDir(t)}
	r.furnish()
	switch name {
	case "apptainer":
		// As it runs for any user of an installation without setuid.
		r.env = []string{"APPTAINER_USERNS=1", "APPTAINER_CACHEDIR=" + r.dir, "APPTAINER_CONFIGDIR=" + r.dir}
		r.Image = filepath.Join(r.dir, "image.sif")
		r.run("build", r.Image, r.Root)
	case "podman":
		r.configurePodman()
		r.importImage()
	default:
		r.startDocker()
		r.importImage()
	}
	r.Setup = fmt.Sprintf("export PATH=\"$PATH\":'%s' %s", filepath.Dir(find(name)), strings.Join(r.env, " "))
	return r
}

// Left lists the containers that the runtime knows, running or not.
func (r *Runtime) Left() []string {
	r.t.Helper()
	if r.Name == "apptainer" {
		return nil
	}
	return strings.Fields(r.run("ps", "--all", "--quiet"))
}

func (r *Runtime) furnish() {
	r.Root = filepath.Join(r.dir, "root")
	for _, sub := range []string{"bin", "dev", "etc", "proc", "sys", "tmp", "var/tmp"} {
		must(r.t, os.MkdirAll(filepath.Join(r.Root, sub), 0o755))
	}
	writeFile(r.t, filepath.Join(r.Root, "in-image"), "")
	program, err := os.ReadFile(find("busybox"))
	must(r.t, err)
	must(r.t, os.WriteFile(filepath.Join(r.Root, "bin/busybox"), program, 0o755))
	applets, err := exec.CommandContext(r.t.Context(), find("busybox"), "--list").Output()
	must(r.t, err)
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			must(r.t, os.Symlink("busybox", filepath.Join(r.Root, "bin", applet)))
		}
	}
}

func (r *Runtime) importImage() {
	archive := filepath.Join(r.dir, "image.tar")
	must(r.t, exec.CommandContext(r.t.Context(), "tar", "-C", r.Root, "-cf", archive, ".").Run())
	r.Image = "localhost/busybox:test"
	r.run("import", "--change=USER 1234", `--change=ENTRYPOINT ["false"]`, "--change=ENV PATH=/bin:/image/bin", archive, r.Image)
}

const (
	podmanStorage = `[storage]
driver = "vfs"
graphroot = "%[1]s/store"
runroot = "%[1]s/run"
`
	podmanConfig = `[containers]
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "%[1]s/tmp"
[network]
network_config_dir = "%[1]s/networks"
`
)

func (r *Runtime) configurePodman() {
	storage, config := filepath.Join(r.dir, "storage.conf"), filepath.Join(r.dir, "containers.conf")
	writeFile(r.t, storage, fmt.Sprintf(podmanStorage, r.dir))
	writeFile(r.t, config, fmt.Sprintf(podmanConfig, r.dir))
	r.env = []string{"CONTAINERS_STORAGE_CONF=" + storage, "CONTAINERS_CONF=" + config}
}

// startDocker starts a daemon that changes no network. With a /run of its own, it finds
// no containerd of the machine's.
func (r *Runtime) startDocker() {
	require(r.t, "dockerd")
	socket, config := "unix://"+filepath.Join(r.dir, "socket"), filepath.Join(r.dir, "daemon.json")
	writeFile(r.t, config, `{"deprecated-key-path": "/run/key.json"}`)
	r.env = []string{"DOCKER_HOST=" + socket, "DOCKER_CONFIG=" + r.dir}
	log, err := os.Create(filepath.Join(r.dir, "dockerd.log"))
	must(r.t, err)
	defer log.Close()
	daemon := exec.CommandContext(context.Background(), "unshare", "--mount", "sh", "-c", `mount -t tmpfs run /run && exec "$@"`, "sh",
		find("dockerd"), "--host="+socket, "--config-file="+config, "--data-root=/run/store", "--storage-driver=vfs",
		"--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false")
	daemon.Stdout, daemon.Stderr = log, log
	must(r.t, daemon.Start())
	r.t.Cleanup(func() {
		must(r.t, daemon.Process.Signal(syscall.SIGTERM))
		_ = daemon.Wait() // it was told to end
	})
	Eventually(r.t, "dockerd answers", func() bool { return r.command("ps").Run() == nil })
}

func (r *Runtime) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), find(r.Name), args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir}, r.env...)
	return cmd
}

func (r *Runtime) run(args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := r.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}
