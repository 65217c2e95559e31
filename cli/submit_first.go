package cli

import (
	"context"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
)

// A foretaste is a request's first job with its variables filled in, as --dry-run shows it.
type foretaste struct {
	// Command is written as for a shell.
	Command string `json:"command"`
	// Workdir is empty for a staged job.
	Workdir string            `json:"workdir,omitempty"`
	Inputs  []client.Transfer `json:"inputs,omitempty"`
	Outputs []client.Transfer `json:"outputs,omitempty"`
	Stdin   string            `json:"stdin,omitempty"`
	Stdout  string            `json:"stdout,omitempty"`
	Stderr  string            `json:"stderr,omitempty"`
}

func foretell(ctx context.Context, r *client.Request) foretaste {
	t, v := &r.Template, r.Variables(0, 0, 0)
	data, names := foreseeable(v.Lookup), foreseeable(t.Lookup(v))
	resolve := func(list []client.Transfer) (resolved []client.Transfer) {
		for _, f := range list {
			resolved = append(resolved, client.Transfer{Source: job.Resolve(f.Source, names), Target: job.Resolve(f.Target, names)})
		}
		return resolved
	}
	command := []string{job.Resolve(t.Program(), names)}
	for i := 1; i < len(t.Command); i++ {
		command = append(command, job.Substitute(t.Command[i], data))
	}
	stdout, _ := t.Destination(job.Stdout)
	stderr, _ := t.Destination(job.Stderr)
	return foretaste{
		Command: strings.TrimSpace(commandLine(command...) + " " + foretellArguments(ctx, t.Arguments, data)),
		Workdir: job.Substitute(t.Workdir, names),
		Inputs:  resolve(t.InputFiles),
		Outputs: resolve(t.OutputFiles),
		Stdin:   job.Resolve(t.StdinFile, names),
		Stdout:  job.Resolve(stdout, names),
		Stderr:  job.Resolve(stderr, names),
	}
}

// foreseeable has the variables that only a submit or a site gives a value stand for themselves.
func foreseeable(lookup func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		if name == "JOB_ID" || name == "ARRAY_ID" || name == "ARCH" {
			return "${" + name + "}", true
		}
		return lookup(name)
	}
}

// foretellArguments splits a template's ARGUMENTS and quotes each. If that would take the site's
// variables, files or shell, they stay as they are written, with the job's values put in.
func foretellArguments(ctx context.Context, text string, data func(string) (string, bool)) string {
	rest := job.Substitute(text, func(name string) (string, bool) {
		_, known := data(name)
		return "", known
	})
	if !strings.ContainsAny(rest, "$`*?[~(") {
		if arguments, err := words.Split(ctx, text, words.Scope{Data: data}); err == nil {
			return commandLine(arguments...)
		}
	}
	return job.Substitute(text, data)
}

func (c *submitCommand) printForetaste(s foretaste, ofArray bool) {
	if ofArray {
		c.printf("The first task:\n")
	} else {
		c.printf("The job:\n")
	}
	line := func(label, text string) {
		if text != "" {
			c.printf("  %-8s %s\n", label, printable(text))
		}
	}
	transfers := func(label string, list []client.Transfer) {
		for _, f := range list {
			if f.Target != "" {
				f.Source += " as " + f.Target
			}
			line(label, f.Source)
		}
	}
	line("command", s.Command)
	line("workdir", s.Workdir)
	transfers("input", s.Inputs)
	transfers("output", s.Outputs)
	line("stdin", s.Stdin)
	line("stdout", s.Stdout)
	line("stderr", s.Stderr)
	c.printf("\n")
}
