package submit

import (
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
)

// Below these, a number with no unit was more likely meant as gigabytes, or as minutes,
// which is how Slurm reads one.
const (
	fewMegabytes = 200
	fewSeconds   = 300
)

// Units makes the flags --memory and --walltime, and notes a unit that may have been forgotten.
type Units struct{ memory, walltime string }

// Memory is [Memory] for --memory.
func (u *Units) Memory(target *client.Megabytes) pflag.Value {
	return keeping(&u.memory, Memory(target))
}

// Walltime is [Duration] for --walltime.
func (u *Units) Walltime(target *client.Seconds) pflag.Value {
	return keeping(&u.walltime, Duration(target))
}

func keeping(last *string, value pflag.Value) pflag.Value {
	return Action(func(text string) error {
		*last = text
		return value.Set(text)
	})
}

// Warnings tells of each flag whose value is a small bare number.
func (u *Units) Warnings() (warnings []string) {
	below := func(text string, limit float64) bool {
		n, err := strconv.ParseFloat(text, 64)
		return err == nil && n > 0 && n < limit
	}
	if below(u.memory, fewMegabytes) {
		warnings = append(warnings, fmt.Sprintf("--memory %s counts megabytes; write %[1]sG for gigabytes, or %[1]sM if that is meant", u.memory))
	}
	if below(u.walltime, fewSeconds) {
		warnings = append(warnings, fmt.Sprintf("--walltime %s counts seconds; write %[1]sm for minutes, %[1]sh for hours, or %[1]ss if that is meant", u.walltime))
	}
	return warnings
}
