package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func TestSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s slots
		s.resize(3, []string{"0", "1", "2"})
		ctx, cancel := context.WithCancel(t.Context())
		type grant struct {
			gpus    []string
			release func()
			err     error
		}
		ask := func(cores, gpus int) chan grant {
			answer := make(chan grant, 1)
			go func() {
				gpus, release, err := s.take(ctx, job.Resources{Cores: cores, GPUs: gpus})
				answer <- grant{gpus, release, err}
			}()
			synctest.Wait()
			return answer
		}
		first, second := <-ask(1, 1), <-ask(1, 1)
		equal(t, "GPUs", [][]string{first.gpus, second.gpus}, [][]string{{"0"}, {"1"}})

		forGPUs, forCores := ask(1, 2), ask(4, 0)
		equal(t, "granted beyond what is free", len(forGPUs)+len(forCores), 0)
		first.release()
		third := <-forGPUs
		equal(t, "GPUs after a release", third.gpus, []string{"0", "2"})

		// One that is larger than the machine runs alone.
		second.release()
		third.release()
		must(t, (<-forCores).err)
		last := ask(1, 0)
		cancel()
		if (<-last).err == nil {
			t.Error("a task ran beside one that has all the cores")
		}
	})
}

func TestFindGPUs(t *testing.T) {
	const two = "echo '0, NVIDIA H100, PCIe'; echo '1, NVIDIA A2'"
	for name, c := range map[string]struct{ tool, granted, ids, model string }{
		"no tool":          {"", "CUDA_VISIBLE_DEVICES=0", "", ""},
		"two":              {two, "", "0 1", "NVIDIA H100, PCIe"},
		"no driver":        {"echo 'NVIDIA-SMI has failed, as it cannot reach the driver'; exit 9", "", "", ""},
		"a warning first":  {"echo 'WARNING: infoROM is corrupted'; echo '0, T4'", "", "0", "T4"},
		"some granted":     {two, "CUDA_VISIBLE_DEVICES=1", "1", "NVIDIA H100, PCIe"},
		"granted by UUID":  {two, "CUDA_VISIBLE_DEVICES=GPU-a,GPU-b", "GPU-a GPU-b", "NVIDIA H100, PCIe"},
		"none granted":     {two, "CUDA_VISIBLE_DEVICES=", "", "NVIDIA H100, PCIe"},
		"an invalid entry": {two, "CUDA_VISIBLE_DEVICES=1,-1,0", "1", "NVIDIA H100, PCIe"},
	} {
		dir := t.TempDir()
		if c.tool != "" {
			must(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\n"+c.tool+"\n"), 0o700))
		}
		ids, model := findGPUs(t.Context(), append(strings.Fields(c.granted), "PATH="+dir))
		equal(t, name, []string{strings.Join(ids, " "), model}, []string{c.ids, c.model})
	}
}

func TestCountOut(t *testing.T) {
	for n, want := range map[int]string{-1: "", 0: "", 1: "4", 2: "4 5", 3: "0 1 2"} {
		equal(t, "devices", strings.Join(countOut([]string{"4", "5"}, n), " "), want)
	}
}

func TestNothingOverridesGrantedGPUs(t *testing.T) {
	o := order{
		Task:    &wire.Task{Command: []string{"/bin/true"}, Environment: []job.Variable{{Name: "CUDA_VISIBLE_DEVICES", Value: "0"}}},
		Env:     []string{"CUDA_VISIBLE_DEVICES=0,1"},
		Granted: []string{"CUDA_VISIBLE_DEVICES=1"},
	}
	inv, err := o.resolve(t.Context(), "/")
	must(t, err)
	equal(t, "devices", getenv(inv.env, "CUDA_VISIBLE_DEVICES"), "1")
}
