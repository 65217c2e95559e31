package agent

import (
	"context"
	"log/slog"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/mad/internal/shell"
)

// maxGPUs bounds a configured count, which is a number that a user typed.
const maxGPUs = 1024

// findGPUs returns the NVIDIA devices that jobs may use, as CUDA_VISIBLE_DEVICES
// names them, and the model of the first.
func findGPUs(ctx context.Context, env []string) (ids []string, model string) {
	if tool, err := shell.LookPath("nvidia-smi", "/", env); err == nil {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, tool, "--query-gpu=index,name", "--format=csv,noheader")
		cmd.Env, cmd.WaitDelay = env, time.Second
		listing, err := cmd.Output()
		if err != nil {
			slog.Warn("nvidia-smi", "error", err)
		}
		ids, model = parseGPUs(string(listing))
	}
	// Whoever set this has granted us some devices only.
	if granted, ok := shell.LookupEnv(env, visibleGPUs); ok && len(ids) > 0 {
		ids = strings.FieldsFunc(granted, func(r rune) bool { return r == ',' || r == ' ' })
		// CUDA stops reading at the first entry that names no device.
		if i := slices.IndexFunc(ids, func(id string) bool { return id == "-1" || id == "NoDevFiles" }); i >= 0 {
			ids = ids[:i]
		}
	}
	return ids, model
}

// parseGPUs reads lines such as "0, NVIDIA H100 80GB HBM3", and skips others.
func parseGPUs(listing string) (ids []string, model string) {
	for line := range strings.Lines(listing) {
		index, name, ok := strings.Cut(line, ",")
		if _, err := strconv.Atoi(index); !ok || err != nil {
			continue
		}
		if ids = append(ids, index); len(ids) == 1 {
			model = strings.TrimSpace(name)
		}
	}
	return ids, model
}

// countOut returns n devices: the first of those found if they are enough, and
// else the numbers from 0.
func countOut(found []string, n int) []string {
	if n <= len(found) {
		return found[:max(0, n)]
	}
	ids := make([]string, min(n, maxGPUs))
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return ids
}

const visibleGPUs = "CUDA_VISIBLE_DEVICES"
