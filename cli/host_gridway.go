package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/tell"
)

// attributes reads values as GridWay shows them, where none is ever absent.
type attributes map[string]client.Value

func (a attributes) whole(name string) string { return whole(a[name].Number) }

func whole(n float64) string { return fmt.Sprint(int64(n)) }

func (a attributes) text(name string) string {
	if value, ok := a[name]; ok && value.String() != "" {
		return value.String()
	}
	return "NULL"
}

func (a attributes) disk(name string) string {
	if mb := a[name].Number; mb >= 10000 {
		return whole(mb/1024) + "G"
	}
	return a.whole(name) + "M"
}

// custom returns, by name, the attributes that are not among GridWay's fields.
func (a attributes) custom(standard []field) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool {
		return slices.ContainsFunc(standard, func(f field) bool { return f.key == name })
	})
}

func hostFields(h client.Host) []field {
	a := attributes(h.Attributes)
	slots, free := h.Slots, h.FreeSlots
	return []field{
		{"HOSTNAME", h.Name},
		{"FIXED_PRIORITY", fmt.Sprint(h.Priority)},
		{"OS_NAME", a.text(host.OSName)},
		{"OS_VERSION", a.text(host.OSVersion)},
		{"ARCH", a.text(host.Arch)},
		{"CPU_MHZ", a.whole(host.CPUMHz)},
		{"CPU_FREE", a.whole(host.CPUFree)},
		{"FREE_MEM_MB", a.whole(host.FreeMemMB)},
		{"SIZE_MEM_MB", a.whole(host.SizeMemMB)},
		{"FREE_DISK_MB", a.whole(host.FreeDiskMB)},
		{"SIZE_DISK_MB", a.whole(host.SizeDiskMB)},
		{"RUNNING_JOBS", fmt.Sprint(h.Running + h.Waiting)},
		{"USED_SLOTS", fmt.Sprint(h.UsedSlots)},
		{"FREENODECOUNT", fmt.Sprint(free)},
		{"NODECOUNT", fmt.Sprint(slots)},
		{"LRMS_NAME", lrms(h)},
		{"LRMS_TYPE", a.text(host.LRMSType)},
	}
}

func queueFields(q client.Queue) []field {
	a := attributes(q.Attributes)
	return []field{
		{"QUEUE_NAME", q.Name},
		{"QUEUE_FREENODECOUNT", fmt.Sprint(q.FreeSlots)},
		{"QUEUE_NODECOUNT", fmt.Sprint(q.Slots)},
		{"QUEUE_MAXTIME", a.whole(host.QueueMaxTime)},
		{"QUEUE_MAXCPUTIME", a.whole("QUEUE_MAXCPUTIME")},
		{"QUEUE_MAXCOUNT", a.whole("QUEUE_MAXCOUNT")},
		{"QUEUE_MAXRUNNINGJOBS", a.whole("QUEUE_MAXRUNNINGJOBS")},
		{"QUEUE_MAXJOBSINQUEUE", a.whole("QUEUE_MAXJOBSINQUEUE")},
		{"QUEUE_STATUS", a.text(host.QueueStatus)},
		{"QUEUE_DISPATCHTYPE", a.text(host.QueueDispatchType)},
		{"QUEUE_PRIORITY", a.text("QUEUE_PRIORITY")},
	}
}

func (c *hostCommand) listGridWay(hosts []numberedHost) {
	switch {
	case c.xml:
		d := c.document("gwhost")
		for _, h := range hosts {
			d.host(h)
		}
		d.close()
	case c.full:
		for _, h := range hosts {
			c.printFull(h)
		}
	default:
		c.printHostTable(hosts)
		if c.name != "" {
			c.printf("\n")
			c.printQueueTable(hosts[0].Queues)
		}
	}
	c.warnOfHosts(hosts)
	for _, h := range hosts {
		if text := pilotTrouble(h.Host); text != "" {
			c.warn(h.Name + ": " + text)
		}
	}
}

// warnOfHosts says what GridWay's layouts have no column for. A directory may list
// hundreds of hosts that stand alike, and those share a line.
func (c *hostCommand) warnOfHosts(hosts []numberedHost) {
	const named = 3
	var standings []string
	names := map[string][]string{}
	for _, h := range hosts {
		if standingOf(h.Host) == "" {
			continue
		}
		standing := fmt.Sprintf("%s: %s", h.State, standingOf(h.Host))
		if tell.Trouble(h.Host) == "" {
			standing = "is shown " + standingOf(h.Host)
		} else if h.State != client.HostNeedsLogin {
			standing = "is " + standing
		}
		if names[standing] == nil {
			standings = append(standings, standing)
		}
		names[standing] = append(names[standing], h.Name)
	}
	for _, standing := range standings {
		if alike := names[standing]; len(alike) > named {
			c.warn(fmt.Sprintf("%s, like %d more hosts, %s", alike[0], len(alike)-1, standing))
			continue
		}
		for _, name := range names[standing] {
			c.warn(name + " " + standing)
		}
	}
}

func (c *hostCommand) printHostTable(hosts []numberedHost) {
	const format = "%-3s %-3s %-15.15s %-6s %-4s %4s %11s %13s %13s %-18s %s"
	c.printHeader(c.layout, format, "HID", "PRI", "OS", "ARCH", "MHZ", "%CPU", "MEM(F/T)", "DISK(F/T)", "NODES(U/F/T)", "LRMS", "HOSTNAME")
	for _, h := range hosts {
		a := attributes(h.Attributes)
		slots, free := h.Slots, h.FreeSlots
		c.printRow(format, fmt.Sprint(h.id), fmt.Sprint(h.Priority), a.text(host.OSName)+a.text(host.OSVersion),
			a.text(host.Arch), a.whole(host.CPUMHz), a.whole(host.CPUFree),
			a.whole(host.FreeMemMB)+"/"+a.whole(host.SizeMemMB), a.disk(host.FreeDiskMB)+"/"+a.disk(host.SizeDiskMB),
			fmt.Sprintf("%d/%d/%d", h.UsedSlots, free, slots), lrms(h.Host), h.Name)
	}
}

func (c *hostCommand) printQueueTable(queues []client.Queue) {
	const format = "%-20s %-7s %-5s %-5s %-5s %-5s %-5s %-8s %-10s %s"
	c.printHeader(c.layout, format, "QUEUENAME", "SL(F/T)", "WALLT", "CPUT", "COUNT", "MAXR", "MAXQ", "STATUS", "DISPATCH", "PRIORITY")
	for _, q := range queues {
		cells := []string{q.Name, fmt.Sprintf("%3d/%-3d", q.FreeSlots, q.Slots)}
		for _, f := range queueFields(q)[3:] { // those after the name and the slots
			cells = append(cells, f.value)
		}
		c.printRow(format, cells...)
	}
}

func (c *hostCommand) printFull(h numberedHost) {
	standard := hostFields(h.Host)
	c.printf("HOST_ID=%d\n", h.id)
	c.printFields(standard)
	for i, q := range h.Queues {
		fields := queueFields(q)
		for _, name := range attributes(q.Attributes).custom(fields) {
			fields = append(fields, field{name, q.Attributes[name].String()})
		}
		for _, f := range fields {
			c.printFields([]field{{fmt.Sprintf("%s[%d]", f.key, i), f.value}})
		}
	}
	for _, name := range attributes(h.Attributes).custom(standard) {
		c.printFields([]field{{name, h.Attributes[name].String()}})
	}
	c.printf("\n")
}

func (d *document) host(h numberedHost) {
	d.begin("HOST", field{"HOST_ID", fmt.Sprint(h.id)})
	d.attributes(hostFields(h.Host), h.Attributes)
	for i, q := range h.Queues {
		d.begin("QUEUE", field{"QUEUE_ID", fmt.Sprint(i)})
		// GridWay's schema has no room for a priority that is not a number.
		d.attributes(slices.DeleteFunc(queueFields(q), func(f field) bool { return f == field{"QUEUE_PRIORITY", "NULL"} }), q.Attributes)
		d.end()
	}
	d.end()
}

func (d *document) attributes(standard []field, all attributes) {
	d.children(standard...)
	for _, name := range all.custom(standard) {
		value, element := all[name], "GENERIC_VAR_STR"
		if !value.IsText && value.Number == math.Trunc(value.Number) {
			element = "GENERIC_VAR_INT"
		}
		d.empty(element, field{"NAME", name}, field{"VALUE", value.String()})
	}
}

// listGridWayMatches lists the queues that match a job, in the hosts' order.
func (c *hostCommand) listGridWayMatches(id client.JobID, hosts []numberedHost, matches []client.Match) {
	matching := map[string][]client.Match{}
	for _, m := range matches {
		if m.Match {
			matching[m.Host] = foldInto(matching[m.Host], m)
		}
	}
	hosts = slices.DeleteFunc(hosts, func(h numberedHost) bool { return matching[h.Name] == nil })
	if c.xml {
		d := c.document("gwhost", field{"JOB_ID", fmt.Sprint(id)})
		for _, h := range hosts {
			d.matches(h, matching[h.Name])
		}
		d.close()
		return
	}
	const format = "%-3s %-10s %-5s %-4s %-5s %s"
	c.printHeader(c.layout, format, "HID", "QNAME", "RANK", "PRI", "SLOTS", "HOSTNAME")
	for _, h := range hosts {
		for _, m := range matching[h.Name] {
			c.printRow(format, fmt.Sprint(h.id), cmp.Or(m.Queue, "--"), whole(m.Rank), fmt.Sprint(h.Priority), fmt.Sprint(m.FreeSlots), h.Name)
		}
	}
}

// foldInto adds m to a host's matches. GridWay has one line for a queue, so a queue and
// its pilots share that.
func foldInto(matches []client.Match, m client.Match) []client.Match {
	i := slices.IndexFunc(matches, func(other client.Match) bool { return other.Queue == m.Queue })
	if i < 0 {
		return append(matches, m)
	}
	matches[i].Rank, matches[i].FreeSlots = max(matches[i].Rank, m.Rank), matches[i].FreeSlots+m.FreeSlots
	return matches
}

func (d *document) matches(h numberedHost, matches []client.Match) {
	d.begin("HOST", field{"HOST_ID", fmt.Sprint(h.id)})
	d.children(field{"HOSTNAME", h.Name}, field{"FIXED_PRIORITY", fmt.Sprint(h.Priority)})
	for _, m := range matches {
		index := slices.IndexFunc(h.Queues, func(q client.Queue) bool { return q.Name == m.Queue })
		d.begin("QUEUE", field{"QUEUE_ID", fmt.Sprint(index)})
		d.children(field{"QUEUE_NAME", m.Queue}, field{"RANK", whole(m.Rank)}, field{"SLOTS", fmt.Sprint(m.FreeSlots)})
		d.end()
	}
	d.end()
}
