package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func TestSlots(t *testing.T) {
	var s slots
	s.resize(3, []string{"0", "1", "2"})
	ask := func(cores, gpus int) *ticket { return s.ask(job.Resources{Cores: cores, GPUs: gpus}) }
	granted := func(tickets ...*ticket) (list []bool) {
		for _, t := range tickets {
			list = append(list, chans.Closed(t.granted))
		}
		return list
	}
	first, second := ask(1, 1), ask(1, 1)
	equal(t, "GPUs", [][]string{first.gpus, second.gpus}, [][]string{{"0"}, {"1"}})

	forGPUs, small, large := ask(1, 2), ask(1, 0), ask(4, 0)
	equal(t, "granted out of turn", granted(forGPUs, small, large), []bool{false, false, false})
	first.release()
	equal(t, "granted after a release", granted(forGPUs, small, large), []bool{true, true, false})
	equal(t, "GPUs after a release", forGPUs.gpus, []string{"0", "2"})

	// One that is larger than the machine runs alone.
	second.release()
	forGPUs.release()
	small.release()
	withdrawn, last := ask(3, 0), ask(1, 0)
	equal(t, "granted beside the large one", granted(large, withdrawn, last), []bool{true, false, false})
	withdrawn.release()
	large.release()
	equal(t, "granted at the end", granted(withdrawn, last), []bool{false, true})

	// One that was sent before the site lost GPUs is passed until they are back.
	s.resize(3, []string{"0"})
	tooMany, next := ask(1, 2), ask(1, 1)
	equal(t, "granted with too few GPUs", granted(tooMany, next), []bool{false, true})
	s.resize(3, []string{"0", "1", "2"})
	equal(t, "GPUs once they are back", tooMany.gpus, []string{"1", "2"})
}

func TestSlotsWithDevicesChosenByTheDaemon(t *testing.T) {
	var s slots
	s.resize(8, []string{"4", "5", "6"})
	one := job.Resources{Cores: 1, GPUs: 1}
	absent, first, again := s.ask(one, 3), s.ask(one, 2), s.ask(one, 2)
	equal(t, "GPUs", [][]string{absent.gpus, first.gpus, again.gpus}, [][]string{nil, {"6"}, nil})
	first.release()
	equal(t, "the GPU once its last user has gone", again.gpus, []string{"6"})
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
	equal(t, "devices", shell.Getenv(inv.env, "CUDA_VISIBLE_DEVICES"), "1")
}
