package job

import (
	"strings"
	"testing"
)

func TestChoiceOfRuntime(t *testing.T) {
	const list = "enroot, Docker,singularity"
	for runtime, images := range map[Runtime][]Image{
		Docker:      {"ubuntu", "ubuntu:24.04", "example.org:5000/lab/tool@sha256:00", "docker://lab/tool.sif", "${image}"},
		Singularity: {"a.sif", "A.SIF", "lab/a.simg", "/tree", "./tree", "../tree", "tree/", "file:///a", "oras://example.org/a", "${x}.sif"},
	} {
		for _, image := range images {
			if got, err := (Containment{Image: image}).Choose(list); got != runtime {
				t.Errorf("%s: got %q, %v; want %s", image, got, err, runtime)
			}
		}
	}
	parallel := (&Template{Container: "ubuntu", Type: MPI}).Containment()
	if got, _ := parallel.Choose(list); got != Singularity {
		t.Errorf("an MPI job got %q", got)
	}
	for list, want := range map[string]string{"podman": "and the site has podman", "": "and the site has no runtime"} {
		if _, err := parallel.Choose(list); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", list, err, want)
		}
	}
}

func TestWhatIsNoImage(t *testing.T) {
	for _, image := range []string{"--privileged", "docker://-v", "docker://", "~/tree"} {
		err := (&Template{Executable: "a", Container: image}).Validate()
		if err == nil || !strings.HasPrefix(err.Error(), "CONTAINER: ") {
			t.Errorf("%s: got %v", image, err)
		}
	}
}
