package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/vitals"
)

// Below these, one array or one copy of the program may fill a disk.
const (
	scarceBytes  = 512 << 20
	scarceInodes = 1000
)

// The kinds of file system, by the names of Linux and macOS.
var (
	memoryKinds  = []string{"tmpfs", "ramfs"}
	networkKinds = []string{"nfs", "lustre", "gpfs", "beegfs", "ceph", "panfs", "afs", "cifs", "smb", "smb2", "smbfs", "9p"}
)

// judgeSpace says whether a disk takes files. Work stops unless it has needed bytes free.
func judgeSpace(d client.Disk, needed uint64, way sshWay) (f finding) {
	defer func() { f.Disk = &d }()
	below := func(free *uint64, limit uint64) bool { return free != nil && *free < limit }
	df := func(flag string) string { return way.run("df", flag, d.Dir) }
	const freeBytes, freeInodes = "Free some space; see how much there is with", "Remove some files; see how many there are with"
	switch {
	case d.Hangs:
		return checkSpace.is(sevFault, fmt.Sprintf("the disk that holds %s has not answered for %s", d.Dir, vitals.Patience)).next("Tell the machine's administrator; this shows its server", way.run("mount"))
	case below(d.FreeInodes, 1):
		return checkSpace.is(sevFault, "the disk that holds "+d.Dir+" has no inodes free").next(freeInodes, df("-i"))
	case below(d.FreeBytes, needed):
		return checkSpace.is(sevFault, fmt.Sprintf("%s, and work needs %s", roomOn(d), humanize.IBytes(needed))).next(freeBytes, df("-h"))
	case strings.Contains(d.Error, quotaWords):
		return checkSpace.is(sevFault, "nothing can be written in "+d.Dir+": "+d.Error).next("Remove some files; see the quota with", way.run("quota", "-v"))
	case d.Error != "":
		return checkSpace.is(sevFault, "nothing can be written in "+d.Dir+": "+d.Error).next("Check the mode, and how the disk is mounted", way.run("ls", "-ld", d.Dir))
	case below(d.FreeBytes, scarceBytes):
		return checkSpace.is(sevWarning, roomOn(d)).next(freeBytes, df("-h"))
	case below(d.FreeInodes, scarceInodes):
		return checkSpace.is(sevWarning, roomOn(d)).next(freeInodes, df("-i"))
	}
	return checkSpace.is(sevOK, roomOn(d))
}

// quotaWords end the text of EDQUOT on every system.
const quotaWords = "quota exceeded"

func roomOn(d client.Disk) string {
	switch {
	case d.FreeBytes == nil:
		return d.Dir + " can be written"
	case d.FreeInodes == nil:
		return fmt.Sprintf("%s has %s free", d.Dir, humanize.IBytes(*d.FreeBytes))
	}
	return fmt.Sprintf("%s has %s and %d inodes free", d.Dir, humanize.IBytes(*d.FreeBytes), *d.FreeInodes)
}

// judgeFileSystem says what the kind of disk means for a store.
func judgeFileSystem(d client.Disk, way sshWay) finding {
	kind, localDisks := cmp.Or(d.Kind, "a file system of unknown kind"), way.run("df", "-hl")
	switch {
	case d.Lacks != "" && d.Kind == "lustre":
		return checkFileSystem.is(sevFault, "lustre has no "+d.Lacks+", which the store needs").
			next("Have it mounted with the option flock, or set GW_HOME to a directory on one of these", localDisks)
	case d.Lacks != "":
		return checkFileSystem.is(sevFault, kind+" has no "+d.Lacks+", which the store needs").next("Set GW_HOME to a directory on one of these", localDisks)
	case slices.Contains(memoryKinds, d.Kind):
		return checkFileSystem.is(sevWarning, kind+" is in memory, so a restart of the machine loses every job").
			next("Set GW_HOME to a directory on a disk; this saves the jobs for gw admin restore", "gw admin backup ~/gw.backup")
	case slices.Contains(networkKinds, d.Kind):
		return checkFileSystem.is(sevWarning, kind+" is on the network: each change waits for its server, an outage there can end the daemon, and locks may not reach other nodes").
			next("Keep to one login node, or set GW_HOME to a lasting directory on one of these", localDisks)
	case d.Error != "":
		return checkFileSystem.is(sevSkipped, "locks and memory maps cannot be tried without a file")
	}
	return checkFileSystem.is(sevOK, kind+", with locks and shared memory maps")
}
