package agent

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func TestOnlyAProgramThatClosesItsRestartFileIsSavable(t *testing.T) {
	for open, want := range map[string]bool{"state": false, "other": true} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "state"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := os.Create(filepath.Join(dir, open))
		if err != nil {
			t.Fatal(err)
		}
		program := exec.CommandContext(t.Context(), "sleep", "600")
		program.Stdout, program.SysProcAttr = file, inGroup(0)
		if err := program.Start(); err != nil {
			t.Fatal(err)
		}
		task := &wire.Task{Saving: wire.Saving{Files: []tree.Selector{{Path: "state", As: "state"}}}}
		x := &execution{order: order{Task: task}, family: &family{group: program.Process.Pid}, inv: invocation{dir: dir}, keeper: &keeper{task: task}}
		// The answer "no" takes until the context ends; "yes" comes at the first look.
		patience := time.Minute
		if !want {
			patience = 100 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		if got := x.savable(ctx); got != want {
			t.Errorf("with %s open, savable is %t", open, got)
		}
		cancel()
		_, _, _ = program.Process.Kill(), program.Wait(), file.Close()
	}
}
