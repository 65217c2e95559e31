// Package version owns the name of this build, for the commands, the daemon, the agent
// and DRMAA alike.
package version

import (
	"cmp"
	"runtime/debug"
)

const module = "github.com/gridwright/gridwright"

// unknown is what the go command too calls a build that it has no version for.
const unknown = "(devel)"

// stamp is set by a release's build, with the linker's -X.
var stamp string

// Current returns the version, such as v1.2.3.
func Current() string { return cmp.Or(stamp, versionIn(build())) }

// Commit returns the hash of the commit that was built, with +dirty after it if files had
// changed since. It is empty for a build outside a checkout.
func Commit() string { return commitIn(build()) }

func build() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
}

// versionIn looks among the dependencies too, since package drmaa is linked into others' programs.
func versionIn(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module {
			return cmp.Or(cmp.Or(m.Replace, m).Version, unknown)
		}
	}
	return unknown
}

func commitIn(info *debug.BuildInfo) string {
	var hash, dirty string
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision":
			hash = s.Value
		case s.Key == "vcs.modified" && s.Value == "true":
			dirty = "+dirty"
		}
	}
	return hash + dirty
}
