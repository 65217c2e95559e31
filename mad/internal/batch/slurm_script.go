package batch

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// slurmDirectives names every directive that Script may generate.
var slurmDirectives = []string{
	"job-name", "partition", "chdir", "output", "no-requeue",
	"nodes", "ntasks", "cpus-per-task", "mem", "mem-per-cpu", "gres", "gpus", "time",
}

func (s *slurm) Script(j Job) string {
	text, _ := s.request(j)
	return text
}

// request returns the script for j, and as arguments for sbatch the options that
// a directive cannot hold, which are paths with line breaks.
func (s *slurm) request(j Job) (text string, args []string) {
	generated := slices.DeleteFunc(generateDirectives(j), func(o sbatchOption) bool { return s.omitted[o.name()] })
	var directives []string
	for _, o := range append(generated, excluding(s.options, j.Avoid)...) {
		if strings.ContainsAny(o.value, "\r\n") {
			args = append(args, o.flag+"="+o.value)
		} else {
			directives = append(directives, o.String())
		}
	}
	return script("#SBATCH", directives, j.Command), args
}

func generateDirectives(j Job) []sbatchOption {
	var ds []sbatchOption
	add := func(wanted bool, flag, value string) {
		if wanted {
			ds = append(ds, sbatchOption{flag: flag, value: value})
		}
	}
	r := j.Resources
	mpi, tasks, cores := r.Ranks > 0, max(1, r.Ranks), max(1, r.Cores)

	add(true, "--job-name", j.Name)
	add(j.Queue != "", "--partition", j.Queue)
	add(true, "--chdir", j.Dir)
	add(true, "--output", filePattern(filepath.Join(j.Dir, OutputFile)))
	// A failed attempt is tried again by the daemon, and must not also be by Slurm.
	add(true, "--no-requeue", "")
	add(!mpi, "--nodes", "1")
	add(true, "--ntasks", strconv.Itoa(tasks))
	add(true, "--cpus-per-task", strconv.Itoa(ceilDiv(cores, tasks)))
	// --mem and --gres count for each node, and MPI ranks lie on any number of nodes.
	add(r.Memory > 0 && !mpi, "--mem", fmt.Sprintf("%dM", int(r.Memory)))
	add(r.Memory > 0 && mpi, "--mem-per-cpu", fmt.Sprintf("%dM", ceilDiv(int(r.Memory), cores)))
	add(r.GPUs > 0 && !mpi, "--gres", fmt.Sprintf("gpu:%d", r.GPUs))
	add(r.GPUs > 0 && mpi, "--gpus", strconv.Itoa(r.GPUs))
	add(r.Walltime > 0, "--time", strconv.Itoa(ceilDiv(int(r.Walltime), 60)))
	return ds
}

// plainNode matches a name that sbatch takes for one node, and not for a range or a file.
var plainNode = regexp.MustCompile(`^\w[\w.-]*$`)

// excluding returns a site's options with those of the nodes excluded too that have
// plain names. Of several --exclude, sbatch heeds only the last.
func excluding(options []sbatchOption, nodes []string) []sbatchOption {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(name string) bool { return !plainNode.MatchString(name) })
	own, _ := optionValue(options, "exclude")
	// With a slash it names a file of nodes, to which nothing can be added.
	if len(nodes) == 0 || strings.Contains(own, "/") {
		return options
	}
	if own != "" {
		nodes = slices.Insert(nodes, 0, own)
	}
	options = slices.DeleteFunc(slices.Clone(options), func(o sbatchOption) bool { return o.name() == "exclude" })
	return append(options, sbatchOption{flag: "--exclude", value: strings.Join(nodes, ",")})
}

// filePattern returns the file name pattern that stands for path itself. One
// backslash anywhere takes the meaning from every %.
func filePattern(path string) string {
	if strings.Contains(path, `\`) {
		return strings.ReplaceAll(path, `\`, `\\`)
	}
	return strings.ReplaceAll(path, "%", "%%")
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// An sbatchOption is a flag, with its dashes, and its value if it has one.
type sbatchOption struct{ flag, value string }

// longNames spells out the short flags that matter here.
var longNames = map[string]string{
	"-A": "account", "-c": "cpus-per-task", "-D": "chdir", "-G": "gpus", "-J": "job-name", "-M": "clusters",
	"-N": "nodes", "-n": "ntasks", "-o": "output", "-p": "partition", "-q": "qos", "-t": "time",
	"-x": "exclude", "--cluster": "clusters",
}

func (o sbatchOption) name() string { return cmp.Or(longNames[o.flag], strings.TrimLeft(o.flag, "-")) }

var (
	plainValue   = regexp.MustCompile(`^[\w@%+=:,./-]*$`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// String quotes by sbatch's rules, which are not the shell's: a backslash
// escapes within any quotes, and $ means nothing.
func (o sbatchOption) String() string {
	value := o.value
	if !plainValue.MatchString(value) {
		value = `"` + valueEscaper.Replace(value) + `"`
	}
	switch {
	case value == "":
		return o.flag
	case strings.HasPrefix(o.flag, "--"):
		return o.flag + "=" + value
	}
	return o.flag + " " + value
}

var optionPattern = regexp.MustCompile(`^(?:(--\w[\w-]*)(?:=|\s+|$)|(-\w)\s*)([^\r\n]*)$`)

// parseSbatchOptions reads a site's options. A value may follow its flag in the
// same word, as in "--qos=low", "--qos low" and "-qlow", or be the next word.
func parseSbatchOptions(words []string) ([]sbatchOption, error) {
	var options []sbatchOption
	for _, word := range words {
		word = strings.TrimSpace(word)
		last := len(options) - 1
		if m := optionPattern.FindStringSubmatch(word); m != nil {
			options = append(options, sbatchOption{flag: m[1] + m[2], value: m[3]})
		} else if last >= 0 && options[last].value == "" && !strings.ContainsAny(word, "\r\n") {
			options[last].value = word
		} else {
			return nil, fmt.Errorf("submit_options: %q is not an option of sbatch; write each like --account=proj42, on one line", word)
		}
	}
	return options, nil
}

// optionValue returns the last value that options give the named option.
func optionValue(options []sbatchOption, name string) (value string, ok bool) {
	for _, o := range options {
		if o.name() == name {
			value, ok = o.value, true
		}
	}
	return value, ok
}

// rivals lists, for an option, the generated directives of other names that
// sbatch would refuse or misread beside it.
var rivals = map[string][]string{
	"mem":           {"mem-per-cpu"},
	"mem-per-cpu":   {"mem"},
	"mem-per-gpu":   {"mem", "mem-per-cpu"},
	"cpus-per-gpu":  {"cpus-per-task"},
	"gpus":          {"gres"},
	"gpus-per-node": {"gres", "gpus"},
	"gpus-per-task": {"gres", "gpus"},
	"requeue":       {"no-requeue"},
}

// omittedDirectives returns the generated directives that are dropped by name,
// or give way to one of the site's options.
func omittedDirectives(drop []string, options []sbatchOption) (map[string]bool, error) {
	omitted := map[string]bool{}
	for _, flag := range drop {
		name := sbatchOption{flag: flag}.name()
		if !slices.Contains(slurmDirectives, name) {
			return nil, fmt.Errorf("drop_directives: no directive %q is generated; choose from %s", flag, strings.Join(slurmDirectives, ", "))
		}
		omitted[name] = true
	}
	for _, o := range options {
		omitted[o.name()] = true
		for _, rival := range rivals[o.name()] {
			omitted[rival] = true
		}
	}
	return omitted, nil
}
