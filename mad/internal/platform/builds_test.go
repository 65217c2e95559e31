package platform

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestBuildsLieBesideTheProgramItself(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	bin, libexec := filepath.Join(dir, "bin"), filepath.Join(dir, "libexec")
	if err := errors.Join(
		os.Mkdir(bin, 0o700), os.Mkdir(libexec, 0o700), os.WriteFile(libexec+"/gw", nil, 0o700),
		os.Symlink("../libexec/gw", bin+"/gw"), os.Symlink("gw", bin+"/gwd"),
	); err != nil {
		t.Fatal(err)
	}
	for program, want := range map[string]string{libexec + "/gw": libexec, bin + "/gwd": libexec, bin + "/deleted": bin} {
		if got := beside(program); got != want {
			t.Errorf("the builds of %s are sought in %s, want %s", program, got, want)
		}
	}
}
