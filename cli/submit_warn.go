package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

var shells = []string{"sh", "bash", "dash", "zsh", "ksh"}

// warnOfColumnsInScript catches sh -c 'echo ${name}'. The value reaches the shell
// unchanged, but as a part of its script.
func (d *draft) warnOfColumnsInScript() {
	command := d.Template.Command
	flag := slices.IndexFunc(command, func(word string) bool {
		return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.HasSuffix(word, "c")
	})
	if d.Array == nil || flag < 1 || flag == len(command)-1 || !slices.Contains(shells, filepath.Base(command[0])) {
		return
	}
	for _, column := range d.Array.Columns {
		if strings.Contains(command[flag+1], "${"+column+"}") {
			d.warnings = append(d.warnings, fmt.Sprintf(
				`the values of ${%s} become a part of the script, and %s runs any ; or $(...) in them; to keep them data, write "$1" there and add after it: _ '${%[1]s}'`,
				column, command[0]))
		}
	}
}

// warnOfSharedTargets catches a file that each task of an array would replace.
func (d *draft) warnOfSharedTargets() {
	if d.Count() < 2 {
		return
	}
	t := &d.Template
	var targets []string
	for _, s := range job.Streams {
		file, _ := t.Destination(s)
		targets = append(targets, file)
	}
	// Another task's variables, with no row, differ wherever the tasks can.
	one, other := d.Variables(0, 0, 0), d.Variables(0, 0, 1)
	other.Row = nil
	same := func(name string) bool {
		return job.Substitute(name, t.Lookup(one)) == job.Substitute(name, t.Lookup(other))
	}
	for _, out := range t.OutputFiles {
		// A name with no dot may be a directory, and those are merged.
		if same(out.Source) && !job.IsGlob(out.Source) && filepath.Ext(out.Source) != "" {
			targets = append(targets, cmp.Or(out.Target, out.Source))
		}
	}
	for _, target := range slices.Compact(targets) {
		if target != "" && same(target) && !strings.HasPrefix(target, "/dev/") {
			d.warnings = append(d.warnings, fmt.Sprintf("every task writes %s, and only the last one's stays; put ${TASK_ID} in the name", target))
		}
	}
}
