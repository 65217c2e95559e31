package tree

import "io/fs"

// A Version tells the contents that one file has had apart, without a read of it. It misses
// an edit that keeps the size and falls in the same tick of the file system's clock.
type Version struct{ Size, Modified int64 }

// VersionOf returns the version that info shows. That of no info is zero.
func VersionOf(info fs.FileInfo) Version {
	if info == nil {
		return Version{}
	}
	return Version{info.Size(), info.ModTime().UnixNano()}
}
