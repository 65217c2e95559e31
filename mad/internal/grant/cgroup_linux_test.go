package grant

import (
	"testing"
	"testing/fstest"
)

func TestGroupLimits(t *testing.T) {
	const (
		version2 = "30 24 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		version1 = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" +
			"37 36 0:33 / /cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"38 36 0:34 / /memory rw shared:9 master:2 - cgroup cgroup rw,memory\n"
	)
	type files map[string]string
	for _, tt := range []struct {
		name, mounts, groups string
		files                files
		want                 limits
	}{
		{name: "no control groups"},
		{name: "garbled", mounts: "cut - short\n" + version2, groups: "?\n0::/a", files: files{"cg/a/cpu.max": "5 0", "cg/a/memory.max": "1G"}},
		{name: "no bounds", mounts: version2, groups: "0::/a", files: files{"cg/a/cpu.max": "max 100000", "cg/a/memory.max": "max"}},
		{
			name: "the tightest of the ancestors", mounts: version2, groups: "0::/slurm/job:7/step",
			files: files{
				"cg/slurm/cpu.max": "250000 100000", "cg/slurm/memory.max": "9000", "cg/slurm/job:7/memory.max": "4000",
				"cg/slurm/job:7/step/cpu.max": "800000 100000", "cg/slurm/job:7/step/memory.max": "max", "cg/slurm/other/memory.max": "1",
			},
			want: limits{cores: 2, bytes: 4000},
		},
		{
			name: "a namespace of its own", mounts: version2, groups: "0::/",
			files: files{"cg/cpu.max": "50000 100000", "cg/memory.max": "900", "cg/memory.high": "800"}, want: limits{cores: 1, bytes: 800},
		},
		{name: "outside its namespace", mounts: version2, groups: "0::/../a", files: files{"cg/memory.max": "1"}},
		{
			name: "version 1 beside an empty version 2", mounts: version1 + version2, groups: "4:memory:/job/step\n2:cpu,cpuacct:/other\n0::/",
			files: files{
				"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000",
				"cpu,cpuacct/other/cpu.cfs_quota_us": "150000", "cpu,cpuacct/other/cpu.cfs_period_us": "50000",
				"memory/job/memory.limit_in_bytes": "5000", "memory/job/step/memory.limit_in_bytes": "9223372036854771712",
				"memory/other/memory.limit_in_bytes": "1",
			},
			want: limits{cores: 3, bytes: 5000},
		},
		{
			name: "mounts of parts of the tree", groups: "4:memory:/box/ab/c",
			mounts: `1 0 0:1 /box/ab /in\040box rw - cgroup cgroup rw,memory` + "\n2 0 0:1 /box/a /other rw - cgroup cgroup rw,memory",
			files:  files{"in box/c/memory.limit_in_bytes": "700", "other/memory.limit_in_bytes": "1"}, want: limits{bytes: 700},
		},
	} {
		root := fstest.MapFS{"proc/self/mountinfo": {Data: []byte(tt.mounts)}, "proc/self/cgroup": {Data: []byte(tt.groups + "\n")}}
		for name, text := range tt.files {
			root[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if got := groupLimits(root); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}
