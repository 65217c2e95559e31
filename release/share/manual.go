package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/cli"
)

// manual returns the pages by name: one for each program, and for each command of the first, gw.
func manual(programs []*cobra.Command, date time.Time) map[string]string {
	pages := map[string]string{}
	for _, cmd := range slices.Concat(family(programs[0]), programs[1:]) {
		var p page
		p.macro(".TH %s 1 %s Gridwright \"Gridwright Manual\"", escape(strings.ToUpper(pageName(cmd))), date.Format(time.DateOnly))
		p.macro(".nh\n.ad l") // a flag that is hyphenated reads as another
		p.describe(cmd)
		switch {
		case cmd == programs[0]:
			p.list("ENVIRONMENT", environment)
			p.list("FILES", files)
			p.list("EXIT STATUS", exitCodes)
		case !cmd.HasParent():
			p.list("EXIT STATUS", gridwayExitCodes)
		}
		p.section("EXAMPLES")
		p.verbatim(strings.TrimPrefix(strings.ReplaceAll(cmd.Example, "\n  ", "\n"), "  "))
		p.section("SEE ALSO")
		p.macro("%s", strings.Join(related(cmd, programs), ",\n"))
		pages[pageName(cmd)] = p.String()
	}
	return pages
}

// family returns cmd and the listed commands below it.
func family(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, family(sub)...)
		}
	}
	return all
}

// pageName is gw-site-add for gw site add. The commands below gwd share the pages of gw daemon's.
func pageName(cmd *cobra.Command) string {
	if !cmd.HasParent() {
		return cmd.Name()
	}
	return cmp.Or(twin(cmd.Parent()), pageName(cmd.Parent())) + "-" + cmd.Name()
}

// twin names the page of the command that one of GridWay's names stands for.
func twin(cmd *cobra.Command) string {
	if name := cmd.Annotations[cli.SameAs]; name != "" {
		return "gw-" + name
	}
	return ""
}

func related(cmd *cobra.Command, programs []*cobra.Command) []string {
	var pages []string
	if twin(cmd) != "" {
		pages = []string{reference("gw"), reference(twin(cmd))}
	}
	cmd.VisitParents(func(parent *cobra.Command) { pages = slices.Insert(pages, 0, reference(pageName(parent))) })
	for _, program := range programs[1:] {
		if cmd == programs[0] || twin(program) == pageName(cmd) {
			pages = append(pages, reference(program.Name()))
		}
	}
	return pages
}

// describe writes what the command's help has, but for the examples.
func (p *page) describe(cmd *cobra.Command) {
	p.section("NAME")
	p.macro(`%s \- %s`, escape(pageName(cmd)), escape(strings.ToLower(cmd.Short[:1])+cmd.Short[1:]))
	p.section("SYNOPSIS")
	p.macro("%s%s", bold(cmd.CommandPath()), escape(strings.TrimPrefix(cmd.UseLine(), cmd.CommandPath())))
	if cmd.HasAvailableSubCommands() {
		p.macro(".br\n%s COMMAND ...", bold(cmd.CommandPath()))
	}
	p.section("DESCRIPTION")
	p.text(cmp.Or(cmd.Long, cmd.Short+"."))
	if name := cmd.Annotations[cli.SameAs]; name != "" {
		p.macro(".PP\nThis is another name of %s, under which it keeps to the output and exit codes of GridWay.", bold("gw "+name))
	}
	p.commands(cmd)
	p.section("OPTIONS")
	cmd.InitDefaultHelpFlag()
	cmd.LocalFlags().VisitAll(p.option)
	cmd.InheritedFlags().VisitAll(p.option)
}

func (p *page) commands(cmd *cobra.Command) {
	if !cmd.HasAvailableSubCommands() {
		return
	}
	p.section("COMMANDS")
	var group string
	for _, sub := range cmd.Commands() {
		if !sub.IsAvailableCommand() {
			continue
		}
		if sub.GroupID != group {
			group = sub.GroupID
			p.macro(".SS %s", escape(group))
		}
		p.item(reference(pageName(sub)), sub.Short)
	}
}

func (p *page) option(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	term := bold("--" + f.Name)
	if f.Shorthand != "" {
		term = bold("-"+f.Shorthand) + ", " + term
	}
	value, usage := pflag.UnquoteUsage(f)
	if value != "" {
		term += " " + italic(value)
	}
	// Only pflag knows which defaults go without saying, so its own line supplies the rest.
	alone := pflag.NewFlagSet("", pflag.ContinueOnError)
	alone.AddFlag(f)
	_, rest, _ := strings.Cut(alone.FlagUsages(), usage)
	p.item(term, usage+strings.TrimSuffix(rest, "\n"))
}

func (p *page) list(title string, entries []entry) {
	p.section(title)
	for _, e := range entries {
		p.item(bold(e.term), e.meaning)
	}
}
