package agent

import (
	"strings"
	"testing"

	"github.com/gridwright/gridwright/mad/internal/wire"
)

func TestEnvironmentForJob(t *testing.T) {
	for name, c := range map[string]struct{ login, setUp, inherit, want string }{
		"nothing inherited":         {"A=login", "A=login B=setup", "", "A=login B=setup"},
		"submitter over login":      {"A=login B=login", "A=login B=login", "A=mine C=mine", "A=mine B=login C=mine"},
		"set-up over submitter":     {"A=login", "A=setup B=setup", "A=mine B=mine", "A=setup B=setup"},
		"set-up adds to a list":     {"PATH=/bin", "PATH=/gcc:/bin:/z", "PATH=/venv:/bin", "PATH=/gcc:/venv:/bin:/z"},
		"list that submitter lacks": {"PATH=/bin", "PATH=/gcc:/bin", "A=b=c", "PATH=/gcc:/bin A=b=c"},
		"set-up starts a list":      {"", "LIBS=/gcc", "LIBS=/mine", "LIBS=/gcc"},
		"old value inside a word":   {"CC=cc", "CC=gcc", "CC=clang", "CC=gcc"},
		"old value inside an entry": {"PATH=/bin", "PATH=/gcc/bin:/bin", "PATH=/venv", "PATH=/gcc/bin:/venv"},
		"set-up replaces a value":   {"THREADS=1", "THREADS=16", "THREADS=4", "THREADS=16"},
	} {
		e := siteEnv{strings.Fields(c.login), strings.Fields(c.setUp)}
		equal(t, name, strings.Join(e.forJob(strings.Fields(c.inherit)), " "), c.want)
	}
}

func TestEnvironmentForTools(t *testing.T) {
	e := siteEnv{login: []string{"PATH=/bin"}, setUp: []string{"PATH=/slurm:/bin", "CONF=setup"}}
	equal(t, "with none of its own", e.forTools(wire.Settings{}), e.setUp)
	equal(t, "with its own", e.forTools(wire.Settings{ToolPath: "/daemon", ToolEnv: []string{"CONF=site"}}), []string{"PATH=/slurm:/daemon:/bin", "CONF=site"})
}
