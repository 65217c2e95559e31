package grant

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func ownGroups() limits { return groupLimits(os.DirFS("/")) }

// groupLimits returns the tightest bounds that this process's control groups and their
// ancestors set, in either version or a mix of both. What cannot be read sets none.
func groupLimits(root fs.FS) (l limits) {
	groups := parseGroups(read(root, "/proc/self/cgroup"))
	for _, m := range parseMounts(read(root, "/proc/self/mountinfo")) {
		group, ok := groups[m.controller]
		below, err := filepath.Rel(m.top, group)
		// A mount may show only a part of the tree, in which the group does not lie.
		if !ok || err != nil || !filepath.IsLocal(below) || strings.HasPrefix(group, "/..") {
			continue
		}
		for ; below != "."; below = path.Dir(below) {
			l = l.within(limitsIn(root, path.Join(m.dir, below)))
		}
		l = l.within(limitsIn(root, m.dir))
	}
	return l
}

// unified stands for the controllers of version 2, which share one tree and are not named.
const unified = ""

// parseGroups reads lines such as 4:cpu,cpuacct:/slurm/job_7, and returns the group for
// each controller.
func parseGroups(text string) map[string]string {
	groups := map[string]string{}
	for line := range strings.SplitSeq(text, "\n") {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				groups[controller] = fields[2]
			}
		}
	}
	return groups
}

// A mount shows, at dir, the group top of a controller's tree.
type mount struct{ controller, top, dir string }

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// parseMounts finds the trees that bound cores or memory. See proc_pid_mountinfo(5).
func parseMounts(text string) []mount {
	var mounts []mount
	for line := range strings.SplitSeq(text, "\n") {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Split(before, " "), strings.Split(after, " ")
		if len(place) < 5 || len(kind) < 3 {
			continue
		}
		top, dir := mountEscapes.Replace(place[3]), mountEscapes.Replace(place[4])
		if kind[0] == "cgroup2" {
			mounts = append(mounts, mount{unified, top, dir})
		}
		for _, controller := range []string{"cpu", "memory"} {
			if kind[0] == "cgroup" && slices.Contains(strings.Split(kind[2], ","), controller) {
				mounts = append(mounts, mount{controller, top, dir})
			}
		}
	}
	return mounts
}

// limitsIn reads one group. The two versions give their files different names.
func limitsIn(root fs.FS, dir string) (l limits) {
	file := func(name string) string { return read(root, path.Join(dir, name)) }
	quota, period, _ := strings.Cut(file("cpu.max"), " ")
	l.cores = tighter(wholeCores(quota, period), wholeCores(file("cpu.cfs_quota_us"), file("cpu.cfs_period_us")))
	// Above memory.high a process is not killed, but all but stopped.
	for _, name := range []string{"memory.max", "memory.high", "memory.limit_in_bytes"} {
		l.bytes = tighter(l.bytes, bound(file(name)))
	}
	return l
}

// wholeCores counts the cores that a quota keeps busy, and at least one.
func wholeCores(quota, period string) int64 {
	if bound(quota) == 0 || bound(period) == 0 {
		return 0
	}
	return max(1, bound(quota)/bound(period))
}

// bound reads a number. It returns 0 for "max" and -1, which mean that there is none.
func bound(text string) int64 {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0
	}
	return int64(n)
}

// read returns the text at an absolute path, or none.
func read(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, strings.TrimPrefix(name, "/"))
	return strings.TrimSpace(string(data))
}
