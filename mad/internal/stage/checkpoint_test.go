package stage

import (
	"archive/tar"
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
)

// checkpointOf returns the archive of a checkpoint with one restart file.
func checkpointOf(t *testing.T, name, content string) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, name := range []string{name, "stdout", "stderr"} {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		must(t, err)
	}
	must(t, archive.Flush())
	return data.Bytes()
}

func wantState(t *testing.T, c Checkpoint, want string, sets int) {
	t.Helper()
	got, err := os.ReadFile(filepath.Join(c.dir, latestLink, "state"))
	must(t, err)
	entries, err := os.ReadDir(c.dir)
	must(t, err)
	if string(got) != want || len(entries)-1 != sets {
		t.Fatalf("the latest state is %q, of %d sets; want %q, of %d", got, len(entries)-1, want, sets)
	}
}

func TestOnlyAWholeCheckpointLands(t *testing.T) {
	c := New(t.TempDir()).ownCheckpoint(0)
	must(t, c.Receive(t.Context(), bytes.NewReader(checkpointOf(t, "work/state", "old"))))
	refused := func(ctx context.Context, what string, data []byte) {
		t.Helper()
		if c.Receive(ctx, bytes.NewReader(data)) == nil {
			t.Errorf("%s: %d bytes were taken", what, len(data))
		}
		wantState(t, c, "old", 1)
	}
	const block = 512
	next := checkpointOf(t, "work/state", "new")
	for n := 0; n <= len(next)-block; n += block / 2 {
		refused(t.Context(), "cut short", next[:n])
	}
	for _, name := range []string{"order", "work/../../state", "/work/state"} {
		refused(t.Context(), name, checkpointOf(t, name, "new"))
	}
	forgotten, forget := context.WithCancel(t.Context())
	forget()
	refused(forgotten, "forgotten", next)

	must(t, c.Receive(t.Context(), bytes.NewReader(next)))
	wantState(t, c, "new", 1)
}

func TestRestoreOutlastsANewerCheckpoint(t *testing.T) {
	c := New(t.TempDir()).ownCheckpoint(0)
	must(t, os.MkdirAll(filepath.Join(c.dir, setPrefix+"of a crash"), 0o700))
	must(t, c.Receive(t.Context(), bytes.NewReader(checkpointOf(t, "work/state", "old"))))
	r, err := c.Restore(t.Context())
	must(t, err)
	must(t, c.Receive(t.Context(), bytes.NewReader(checkpointOf(t, "work/state", "new"))))
	wantState(t, c, "new", 2)
	var read string
	for _, in := range r.Inputs() {
		content, err := os.ReadFile(in.Source)
		must(t, err)
		read += in.Name + "=" + string(content) + " "
	}
	if want := "stderr=old stdout=old work/state=old "; read != want {
		t.Errorf("read %q, want %q", read, want)
	}
	must(t, r.Release())
	wantState(t, c, "new", 1)
}
