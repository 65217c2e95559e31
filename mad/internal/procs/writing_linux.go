package procs

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Writing returns the paths that a tree has open for writing, sorted. They are
// absolute and have no symbolic links in them. The answer stays true only while
// the tree is frozen.
func Writing(group int) []string {
	var paths []string
	for _, p := range descend(members(group)) {
		dir := procDir(p.pid) + "/fd/"
		for _, fd := range numbered(dir) {
			// The link's own permissions tell how the file was opened.
			link := dir + strconv.Itoa(fd)
			if info, err := os.Lstat(link); err != nil || info.Mode()&0o200 == 0 {
				continue
			}
			// Pipes and sockets have names such as pipe:[7].
			if path, err := os.Readlink(link); err == nil && filepath.IsAbs(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
