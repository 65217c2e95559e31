package job

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Runtime is a program that runs containers, by the name that it has at a site.
type Runtime string

// The runtimes.
const (
	Apptainer   Runtime = "apptainer"
	Singularity Runtime = "singularity"
	Podman      Runtime = "podman"
	Docker      Runtime = "docker"
)

// Runtimes lists the runtimes, the preferred first.
var Runtimes = [...]Runtime{Apptainer, Singularity, Podman, Docker}

// Detached reports whether a container's processes are not the runtime's own children.
// Such a runtime keeps a store of images, and takes them from registries alone.
func (r Runtime) Detached() bool { return r == Podman || r == Docker }

// An Image is the value of CONTAINER: a name in a registry, a URL or a path.
type Image string

// RegistryScheme may stand before an image's name in a registry.
const RegistryScheme = "docker://"

// IsPath reports whether the image is a file or a directory. A name in a registry may
// hold slashes too, though at neither end.
func (i Image) IsPath() bool {
	s := string(i)
	if urlPattern.MatchString(s) {
		return strings.HasPrefix(s, fileScheme)
	}
	return strings.HasPrefix(s, "/") || strings.HasPrefix(s, ".") || strings.HasSuffix(s, "/") ||
		slices.Contains([]string{".sif", ".simg", ".sqsh"}, strings.ToLower(path.Ext(s)))
}

// Name returns the image's name in a registry, if it has one.
func (i Image) Name() (name string, ok bool) {
	name = strings.TrimPrefix(string(i), RegistryScheme)
	return name, !i.IsPath() && (name != string(i) || !urlPattern.MatchString(name))
}

// Check says why no runtime could take the image, if none could.
func (i Image) Check() error {
	switch name, named := i.Name(); {
	case !named:
		return nil
	case name == "" || name[0] == '-' || name[0] == '~':
		return fmt.Errorf("%.60q is not an image; write a name such as ubuntu:24.04, a URL, or a path that starts with / or ./", string(i))
	}
	return nil
}

// A Containment is what a job asks of a site's runtimes. The zero value asks for none.
type Containment struct {
	Image Image
	// Parallel is set for a job of several processes.
	Parallel bool
}

// Containment returns what the template asks for, with its variables as they stand.
func (t *Template) Containment() Containment {
	if t.Container == "" {
		return Containment{}
	}
	return Containment{Image(t.Container), t.Type == MPI || t.Type == Multiple}
}

// Choose returns the first runtime of a site's list, which has commas between its
// entries, that can run the job.
func (c Containment) Choose(list string) (Runtime, error) {
	_, named := c.Image.Name()
	for entry := range strings.SplitSeq(strings.ToLower(list), ",") {
		r := Runtime(strings.TrimSpace(entry))
		if slices.Contains(Runtimes[:], r) && (!r.Detached() || named && !c.Parallel) {
			return r, nil
		}
	}
	needs := "the job needs apptainer, singularity, podman or docker"
	if !named {
		needs = "an image that is not in a registry needs apptainer or singularity"
	} else if c.Parallel {
		needs = "a job of TYPE mpi or multiple needs apptainer or singularity"
	}
	if list == "" {
		list = "no runtime"
	}
	return "", fmt.Errorf("%s, and the site has %s", needs, list)
}

func (t *Template) checkContainer() error {
	if t.Container == "" {
		return nil
	}
	if err := Image(t.Container).Check(); err != nil {
		return &KeyError{"CONTAINER", err}
	}
	return nil
}
