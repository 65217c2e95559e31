package procs

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// tick is the unit of the times in /proc, USER_HZ, whatever the kernel's own rate.
const tick = 10 * time.Millisecond

// forkedOnly is the kernel's PF_FORKNOEXEC.
const forkedOnly = 0x40

// A process is one member of a tree, as it was when it was read.
type process struct {
	pid int
	stat
	threads []thread
}

type thread struct {
	state    byte
	children []int
}

// stat is what matters here of a stat file; see proc_pid_stat(5).
type stat struct {
	name    string
	born    int64
	state   byte
	flags   int64
	threads int64
	// own is the CPU time of all threads, and reaped that of the children waited for.
	own, reaped time.Duration
}

// members lists a group. It opens no file of any process, since a login node has
// thousands of them.
func members(group int) []int {
	if group <= 1 { // the kernel's threads, and init
		return nil
	}
	var pids []int
	for _, pid := range numbered("/proc") {
		if g, err := syscall.Getpgid(pid); err == nil && g == group {
			pids = append(pids, pid)
		}
	}
	return pids
}

// descend reads roots and all their descendants, and leaves out what has gone.
func descend(roots []int) []process {
	var tree []process
	seen := map[int]bool{}
	var visit func(pids []int)
	visit = func(pids []int) {
		for _, pid := range pids {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			if p, ok := readProcess(pid); ok {
				tree = append(tree, p)
				for _, t := range p.threads {
					visit(t.children)
				}
			}
		}
	}
	visit(roots)
	return tree
}

func readProcess(pid int) (process, bool) {
	dir := procDir(pid)
	s, ok := readStat(dir)
	if !ok {
		return process{}, false
	}
	p := process{pid: pid, stat: s}
	if s.threads == 1 {
		p.threads = []thread{{s.state, children(dir + "/task/" + strconv.Itoa(pid))}}
		return p, true
	}
	for _, tid := range numbered(dir + "/task") {
		task := dir + "/task/" + strconv.Itoa(tid)
		if s, ok := readStat(task); ok {
			p.threads = append(p.threads, thread{s.state, children(task)})
		}
	}
	return p, true
}

func readStat(dir string) (stat, bool) {
	text, _ := os.ReadFile(dir + "/stat") // a process that has gone has no fields
	return parseStat(text)
}

func parseStat(text []byte) (stat, bool) {
	// The second field is the program's name in brackets, which may hold anything.
	open, shut := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	fields := strings.Fields(string(text[shut+1:]))
	const first, last = 3, 22 // as the manual numbers them
	if shut <= open || len(fields) <= last-first {
		return stat{}, false
	}
	field := func(n int) int64 {
		v, _ := strconv.ParseInt(fields[n-first], 10, 64) // the kernel wrote it
		return v
	}
	return stat{
		name:    string(text[open+1 : shut]),
		born:    field(last),
		state:   fields[0][0],
		flags:   field(9),
		own:     time.Duration(field(14)+field(15)) * tick,
		reaped:  time.Duration(field(16)+field(17)) * tick,
		threads: field(20),
	}, true
}

func children(task string) []int {
	text, _ := os.ReadFile(task + "/children") // a thread that has gone has none
	return numbers(strings.Fields(string(text)))
}

// numbered lists the entries of dir whose names are numbers.
func numbered(dir string) []int {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(0) // it fails if the process goes meanwhile
	return numbers(names)
}

func numbers(words []string) []int {
	var ns []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			ns = append(ns, n)
		}
	}
	return ns
}

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }
