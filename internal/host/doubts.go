package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The standard attributes that are numbers, and those that are texts.
var (
	numberNames = []string{
		CPUMHz, CPUFree, CPUSMP, Load, NodeCount, SizeMemMB, FreeMemMB, SizeDiskMB, FreeDiskMB, GPUs,
		QueueNodeCount, QueueFreeNodeCount, QueueMaxTime, QueueNodeCores, QueueNodeMemMB, QueueNodeGPUs, QueuePilot,
	}
	textNames = []string{
		Hostname, Arch, OSName, OSVersion, CPUModel, GPUModel, ForkName, LRMSName, LRMSType, SEHostname, ContainerRuntimes,
		QueueName, QueueStatus, QueueDispatchType, QueueFeatures,
	}
)

// Doubt returns the first thing about a typed description that is legal but cannot be
// meant, or "". Expressions would read each such attribute as absent.
func (h *Host) Doubt() string {
	lists := []Attributes{h.Attributes}
	for _, q := range h.Queues {
		lists = append(lists, q.Attributes)
	}
	for _, a := range lists {
		for _, name := range slices.Sorted(maps.Keys(a)) {
			switch upper := strings.ToUpper(name); {
			case upper != name && (slices.Contains(numberNames, upper) || slices.Contains(textNames, upper)):
				return fmt.Sprintf("%s is not %s; write the name in capitals", name, upper)
			case a[name].IsText && slices.Contains(numberNames, name):
				return fmt.Sprintf("%s is the text %s; write a number, with no quotes or unit", name, excerpt(a[name].Text))
			}
		}
	}
	return ""
}
