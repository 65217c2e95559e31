package batch

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// The columns of sinfoFormat. A row stands for like nodes of one partition.
const (
	colPartition = iota // with * after the default one
	colAvailable
	colMaxTime
	colNodeState
	colCores // allocated/idle/other/total
	colNodeCores
	colNodeMemory
	colGres
	colFeatures
	sinfoColumns

	sinfoFormat = "%P|%a|%l|%T|%C|%c|%m|%G|%f"
)

func (s *slurm) Queues(ctx context.Context) ([]host.Queue, error) {
	all, err := s.run(ctx, "sinfo", "--noheader", "--all", "--exact", "--format="+sinfoFormat)
	if err != nil {
		return nil, err
	}
	// No column of sinfo says that a partition is hidden.
	shown, err := s.run(ctx, "scontrol", "--oneliner", "show", "partition")
	if err != nil {
		return nil, err
	}
	return parseSinfo(all, visiblePartitions(shown))
}

// visiblePartitions reads scontrol's list. It leaves out what is hidden or closed
// to the user's groups, except that administrators see all.
func visiblePartitions(out string) (names []string) {
	for line := range strings.Lines(out) {
		if rest, ok := strings.CutPrefix(line, "PartitionName="); ok && !strings.Contains(rest, " Hidden=YES") {
			name, _, _ := strings.Cut(rest, " ")
			names = append(names, name)
		}
	}
	return names
}

// A partition is the sum of its rows.
type partition struct {
	name, status     string
	maxMinutes       int
	cores, freeCores int
	// The most that one node has.
	nodeCores, nodeMemory, nodeGPUs int
	features                        []string
}

var coreCounts = regexp.MustCompile(`^\d+/(\d+)/\d+/(\d+)$`)

func parseSinfo(out string, visible []string) ([]host.Queue, error) {
	var order []*partition
	byName := map[string]*partition{}
	for _, row := range rows(out, sinfoColumns) {
		counts := coreCounts.FindStringSubmatch(row[colCores])
		name, isDefault := strings.CutSuffix(row[colPartition], "*")
		if counts == nil || name == "" {
			continue
		}
		p := byName[name]
		if p == nil {
			p = &partition{name: name, status: partitionStatus(row[colAvailable], slices.Contains(visible, name)), maxMinutes: ceilDiv(seconds(row[colMaxTime]), 60)}
			byName[name] = p
			if isDefault {
				order = slices.Insert(order, 0, p)
			} else {
				order = append(order, p)
			}
		}
		p.addNodes(row, number(counts[1]), number(counts[2]))
	}
	if len(order) == 0 {
		return nil, fmt.Errorf("sinfo listed no partitions: %q", shell.LastWords(out))
	}
	queues := make([]host.Queue, len(order))
	for i, p := range order {
		queues[i] = p.queue()
	}
	return queues, nil
}

// takesJobs matches the states of nodes whose idle cores can be had, which
// includes nodes that are powered off until a job wants them (~ and #).
var takesJobs = regexp.MustCompile(`^(idle|mixed|allocated|completing)[~#+]?$`)

func (p *partition) addNodes(row []string, idle, total int) {
	p.cores += total
	if p.status == host.StatusUp && takesJobs.MatchString(row[colNodeState]) {
		p.freeCores += idle
	}
	p.nodeCores = max(p.nodeCores, number(row[colNodeCores]))
	p.nodeMemory = max(p.nodeMemory, number(row[colNodeMemory]))
	p.nodeGPUs = max(p.nodeGPUs, gpuCount(row[colGres]))
	if features := row[colFeatures]; features != "(null)" && features != "" {
		p.features = append(p.features, strings.Split(features, ",")...)
	}
}

func (p *partition) queue() host.Queue {
	slices.Sort(p.features)
	return host.Queue{Name: p.name, Attributes: host.Attributes{
		host.QueueName:          host.Text(p.name),
		host.QueueStatus:        host.Text(p.status),
		host.QueueDispatchType:  host.Text("batch"),
		host.QueueNodeCount:     host.Number(p.cores),
		host.QueueFreeNodeCount: host.Number(p.freeCores),
		host.QueueMaxTime:       host.Number(p.maxMinutes),
		host.QueueFeatures:      host.Text(strings.Join(slices.Compact(p.features), ",")),
		host.QueueNodeCores:     host.Number(p.nodeCores),
		host.QueueNodeMemMB:     host.Number(p.nodeMemory),
		host.QueueNodeGPUs:      host.Number(p.nodeGPUs),
	}}
}

func partitionStatus(available string, visible bool) string {
	switch {
	case available == "inact":
		return "inactive"
	case available == "drain":
		return "draining"
	case available != "up":
		return available
	case !visible:
		return "hidden"
	}
	return host.StatusUp
}

// number reads a count, after which sinfo puts + if some nodes have more. It
// returns 0 for anything else.
func number(text string) int {
	n, err := strconv.ParseUint(strings.TrimSuffix(text, "+"), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// seconds reads [[days-]hours:]minutes:seconds. It returns 0, which is no limit,
// for the words that Slurm has in place of a time.
func seconds(span string) int {
	if strings.Count(span, ":") == 1 {
		span = "0:" + span
	}
	n, _ := job.ParseDuration(span)
	return int(n)
}

// gpuGres matches the GPUs in a list such as gpu:a100:4(S:0,1),mps:400.
var gpuGres = regexp.MustCompile(`(?:^|,)gpu(?::[^:,(]+)*:(\d+)`)

func gpuCount(gres string) (n int) {
	for _, m := range gpuGres.FindAllStringSubmatch(gres, -1) {
		n += number(m[1])
	}
	return n
}
