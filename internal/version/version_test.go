package version

import (
	"runtime/debug"
	"testing"
)

func TestBuildInfo(t *testing.T) {
	ours, other := debug.Module{Path: module, Version: "v1.2.3"}, debug.Module{Path: "example.org/app", Version: "v9.0.0"}
	replaced := debug.Module{Path: module, Version: "v0.0.0", Replace: &debug.Module{Path: "../gridwright"}}
	checkout := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}}
	}
	for name, c := range map[string]struct {
		info            debug.BuildInfo
		version, commit string
	}{
		"nothing known": {debug.BuildInfo{}, "(devel)", ""},
		"clean":         {debug.BuildInfo{Main: ours, Settings: checkout("false")}, "v1.2.3", "abc"},
		"edited":        {debug.BuildInfo{Main: ours, Settings: checkout("true")}, "v1.2.3", "abc+dirty"},
		"as a library":  {debug.BuildInfo{Main: other, Deps: []*debug.Module{&ours}}, "v1.2.3", ""},
		"replaced":      {debug.BuildInfo{Main: other, Deps: []*debug.Module{&replaced}}, "(devel)", ""},
	} {
		if version, commit := versionIn(&c.info), commitIn(&c.info); version != c.version || commit != c.commit {
			t.Errorf("%s: got %q at %q, want %q at %q", name, version, commit, c.version, c.commit)
		}
	}
}

func TestStampWins(t *testing.T) {
	stamp = "v4.5.6"
	t.Cleanup(func() { stamp = "" })
	if got := Current(); got != stamp {
		t.Errorf("got %q, want %q", got, stamp)
	}
}
