package batch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/credential"
	"github.com/gridwright/gridwright/mad/internal/platform"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// A CondorCE is the [System] of an HTCondor-CE: a scheduler on another machine, whose router
// passes jobs on to the site's own batch system. It takes a copy of a job's Inputs at the
// submit, and keeps its Outputs until they are retrieved. Nothing reaches a job in between.
type CondorCE struct {
	*htcondor
	client *condorClient
	nodes  platform.Platform
	// confines is set if this machine can keep condor_transfer_data, which writes wherever the
	// CE says, to a job's Dir.
	confines bool
}

// spoolTimeout is for commands that copy a job's files. HTCondor gives up sooner on a line that is still.
const spoolTimeout = 6 * time.Hour

// NewCondorCE runs nothing, and fails only on settings that cannot work. nodes is the kind
// of machine that its jobs need.
func NewCondorCE(s Settings, endpoint string, wallet *credential.Wallet, nodes platform.Platform) (*CondorCE, error) {
	collector, err := parseCondorEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	site, err := readSubmitCommands(condorCESyntax, s)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(site.options, func(o option) bool { return condorLeave.MatchString(o.flag) }) {
		return nil, errors.New("submit_options: jobs depend on the leave_in_queue that is generated for them; take it out")
	}
	client := &condorClient{env: s.Env, collector: collector, wallet: wallet}
	return &CondorCE{htcondor: &htcondor{tools: newTools(s.Env), site: site}, client: client, nodes: nodes, confines: shell.CanConfine()}, nil
}

// Contact makes it a [Gateway].
func (c *CondorCE) Contact() string { return c.client.collector + "/htcondorce" }

// parseCondorEndpoint returns the host and port of a CE's collector.
func parseCondorEndpoint(endpoint string) (string, error) {
	text := endpoint
	if !strings.Contains(text, "://") {
		text = "condor://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "condor" && u.Scheme != "htcondor" || !plainNode.MatchString(u.Hostname()) || u.User != nil {
		return "", fmt.Errorf("endpoint: %q is not the address of an HTCondor-CE; write the host's name, like ce.example.org:9619", endpoint)
	}
	if u.Port() == "" {
		return net.JoinHostPort(u.Hostname(), "9619"), nil
	}
	return u.Host, nil
}

var (
	condorCESyntax = &syntax{
		program: condorSyntax.program, example: `+WantWholeNode = true`, pattern: condorSyntax.pattern,
		generated: []string{
			"request_cpus", "request_memory", "request_gpus", "+xcount", "+maxMemory", "+maxWallTime", "+queue",
			"requirements", "want_graceful_removal", "periodic_remove",
		},
	}
	condorLeave = anyOf(`^leave_in_queue$`, `LeaveJobInQueue$`)
)

const (
	// condorDir is the attribute that has the last name of a job's Dir.
	condorDir = "GridwrightDir"
	// condorDismissal begins the RemoveReason of a job that we have removed.
	condorDismissal = "Gridwright is done with it"
)

// Script returns the description that Submit sends.
func (c *CondorCE) Script(j Job) string { return withScriptFile(c.description(j), j) }

var (
	condorSystems    = map[string]string{"linux": "LINUX", "darwin": "OSX"}
	condorProcessors = map[string]string{"amd64": "X86_64", "arm64": "aarch64", "386": "INTEL"}
)

func (c *CondorCE) description(j Job) string {
	// Left to itself, condor_submit would ask for a node like this machine.
	conditions := fmt.Sprintf("%s && TARGET.OpSys == %q && TARGET.Arch == %q",
		condorConditions(j), named(condorSystems, c.nodes.OS), named(condorProcessors, c.nodes.Arch))
	r, cores := j.Resources, strconv.Itoa(max(1, j.Resources.Cores, j.Resources.Ranks))
	var ds directives
	ds.add(true, "MY."+condorName, strconv.Quote(j.Name))
	ds.add(true, "MY."+condorDir, strconv.Quote(filepath.Base(j.Dir)))
	ds.add(true, "executable", scriptFile)
	ds.add(true, "output", OutputFile)
	ds.add(true, "error", OutputFile)
	ds.add(true, "should_transfer_files", "YES")
	ds.add(true, "when_to_transfer_output", "ON_EXIT")
	ds.add(true, "transfer_input_files", strings.Join(j.Inputs, ","))
	ds.add(true, "transfer_output_files", strings.Join(j.Outputs, ","))
	// A router's defaults go by its own attributes, and a site's routes may go by HTCondor's.
	ds.add(true, "request_cpus", cores)
	ds.add(true, "+xcount", cores)
	ds.add(r.Memory > 0, "request_memory", fmt.Sprintf("%dM", int(r.Memory)))
	ds.add(r.Memory > 0, "+maxMemory", strconv.Itoa(int(r.Memory)))
	ds.add(r.GPUs > 0, "request_gpus", strconv.Itoa(r.GPUs))
	ds.add(r.Walltime > 0, "+maxWallTime", strconv.Itoa(wholeMinutes(r.Walltime)))
	ds.add(j.Queue != "", "+queue", strconv.Quote(j.Queue))
	ds.add(true, "requirements", conditions)
	ds.add(true, "want_graceful_removal", "true")
	// The outputs wait as long as a CE lets them, and the reason of a removal by the site for a while.
	ds.add(true, "leave_in_queue", fmt.Sprintf(
		"JobStatus == 4 && time() - EnteredCurrentStatus < 30 * 86400 || JobStatus == 3 && regexp(%q, RemoveReason) =!= true && time() - EnteredCurrentStatus < 600", "^"+condorDismissal))
	ds.add(true, "periodic_remove", condorAbandoned)
	return c.write(ds, conditions)
}

// named returns HTCondor's name for what Go has a name for. Most are the same.
func named(names map[string]string, name string) string {
	if other, ok := names[name]; ok {
		return other
	}
	return name
}

// Submit returns once the CE has the job's Inputs. It never runs a job that lacks one.
func (c *CondorCE) Submit(ctx context.Context, j Job) (Handle, error) {
	if err := checkCondorDir(j.Dir); err != nil {
		return "", err
	}
	if j.Queue != "" && !plainNode.MatchString(j.Queue) { // a BDII may have named it
		return "", &job.Fault{Blame: job.BlameSite, Cause: "the queue cannot be used", Detail: fmt.Sprintf("%q is no plain name", j.Queue)}
	}
	if err := j.writeScript(script("", nil, j.Command), 0o700); err != nil {
		return "", err
	}
	submit, err := c.client.command(ctx, "condor_submit", "-spool", "-terse", "-")
	if err != nil {
		return "", job.NewFault(job.BlameBusy, causeNoServer, err)
	}
	submit.dir, submit.stdin, submit.timeout = j.Dir, c.description(j), spoolTimeout
	out, err := submit.run(ctx)
	if err == nil {
		return condorSubmit.handle(out)
	}
	err = condorSubmit.refusal(err)
	if refusal, ok := errors.AsType[*job.Fault](err); ok {
		if _, lack := c.client.wallet.Current(); lack != nil {
			return "", job.NewFault(job.BlameBusy, causeNoServer, lack)
		}
		switch said := refusal.Detail + c.client.hint(refusal.Detail); {
		case condorDenied.MatchString(refusal.Detail):
			return "", &job.Fault{Blame: job.BlameSite, Cause: "condor_submit refused", Detail: said}
		case condorDistrust.MatchString(refusal.Detail):
			return "", credential.Excuse(&credential.Error{Problem: credential.Unusable, Cause: said})
		}
	}
	return "", err
}

// List has the jobs of all of the CE's users. Those of one alone would seem gone as soon as
// the CE took a new credential for somebody else's.
func (c *CondorCE) List(ctx context.Context) ([]Entry, error) { return c.list(ctx, condorOurs) }

func (c *CondorCE) list(ctx context.Context, constraint string) ([]Entry, error) {
	out, err := c.client.run(ctx, "condor_q", append([]string{"-allusers"}, condorQuery(constraint, condorJobAttributes)...)...)
	if err != nil {
		return nil, err
	}
	return parseCondorQ(out)
}

// Cancel removes jobs, and with them all that they have made.
func (c *CondorCE) Cancel(ctx context.Context, handles []Handle) error {
	if len(handles) == 0 {
		return nil
	}
	return c.remove(ctx, condorOurs+" && "+condorAmong(handles...))
}

// Withdraw removes a job unless the CE has heard that it has started.
func (c *CondorCE) Withdraw(ctx context.Context, h Handle) error {
	return c.remove(ctx, fmt.Sprintf("%s && %s && (JobStatus == %s || JobStatus == %s)", condorOurs, condorAmong(h), condorIdle, condorHeld))
}

// Purge removes any job whose Dir has this last name.
func (c *CondorCE) Purge(ctx context.Context, dir string) error {
	constraint := fmt.Sprintf("%s == %q", condorDir, dir)
	if c.dismiss(ctx, constraint) == nil {
		return nil
	}
	// One that the site has removed was left for its reason to be read. Mostly there is none.
	_, _ = c.client.run(ctx, "condor_rm", "-forcex", "-constraint", constraint+" && JobStatus == "+condorRemoved)
	return c.remove(ctx, constraint)
}

// condorAmong is a constraint. Each of our jobs is the only one in its cluster.
func condorAmong(handles ...Handle) string {
	var clusters []string
	for _, h := range handles {
		cluster, _, _ := strings.Cut(string(h), ".")
		clusters = append(clusters, strconv.Itoa(number(cluster)))
	}
	return "member(ClusterId, {" + strings.Join(clusters, ",") + "})"
}

// remove asks again after a failure, as condor_rm has the same words for a job that it may
// not remove as for none.
func (c *CondorCE) remove(ctx context.Context, constraint string) error {
	err := c.dismiss(ctx, constraint)
	if err == nil {
		return nil
	}
	if left, unknown := c.list(ctx, constraint+condorPresent); unknown == nil && len(left) == 0 {
		return nil
	}
	return err
}

const condorPresent = " && JobStatus != " + condorRemoved

func (c *CondorCE) dismiss(ctx context.Context, constraint string) error {
	_, err := c.client.run(ctx, "condor_rm", "-reason", condorDismissal, "-constraint", constraint+condorPresent)
	return err
}

var condorNoRoom = anyOf(`No space left`, `quota exceeded`)

// Retrieve brings the Outputs of a job that has ended by itself, and its OutputFile, to dir,
// which is its Dir. It can be repeated.
func (c *CondorCE) Retrieve(ctx context.Context, h Handle, dir string) error {
	if err := c.checkTrust(); err != nil {
		return err
	}
	transfer, err := c.client.command(ctx, "condor_transfer_data", string(h))
	if err != nil {
		return err
	}
	transfer.dir, transfer.confined, transfer.timeout = dir, c.confines, spoolTimeout
	if _, err = transfer.run(ctx); err != nil && condorNoRoom.MatchString(err.Error()) {
		return fmt.Errorf("%w: %w", err, syscall.ENOSPC)
	}
	return err
}

// checkTrust refuses a CE that could write over the user's files, unless the user has chosen it.
func (c *CondorCE) checkTrust() error {
	if c.confines || !c.client.wallet.Discovered() {
		return nil
	}
	return errors.New("only a BDII vouches for this CE, and without Linux's Landlock it could write over any file of yours; if you trust it, name it in the hosts of a rule with driver: grid")
}

// Queues only finds out whether the CE answers. It does not tell what lies behind it.
func (c *CondorCE) Queues(ctx context.Context) ([]host.Queue, error) {
	if err := c.checkTrust(); err != nil {
		return nil, err
	}
	return nil, c.client.locate(ctx)
}
