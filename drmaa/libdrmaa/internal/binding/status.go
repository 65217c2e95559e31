package binding

import (
	"cmp"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/drmaa"
)

// A Status is how a job ended, in one int. For a job that exited it is the exit
// status, as in GridWay. The low byte of any other is not 0 either, so that a
// program which asks for nothing else sees a failure.
type Status int32

const (
	exitMask Status = 0xff
	signaled Status = 1 << 8
	dumped   Status = 1 << 9
	aborted  Status = 1 << 10

	// signalBase is what a shell adds to a signal's number.
	signalBase = 128
)

func statusOf(info drmaa.JobInfo) Status {
	switch info.Outcome {
	case drmaa.Exited:
		return Status(min(uint(info.ExitStatus), uint(exitMask)))
	case drmaa.Signaled:
		s := signaled | Status(signalBase+unix.SignalNum(info.Signal))
		if info.CoreDumped {
			s |= dumped
		}
		return s
	}
	return aborted | exitMask
}

func storeFlag(out *int32, set bool) error {
	if set {
		return store(out, 1)
	}
	return store(out, 0)
}

// Exited gives 1 if the program returned an exit status.
func (s Status) Exited(out *int32) error { return storeFlag(out, s&^exitMask == 0) }

// Signaled gives 1 if a signal ended the program.
func (s Status) Signaled(out *int32) error { return storeFlag(out, s&signaled != 0) }

// Aborted gives 1 if the job has no result.
func (s Status) Aborted(out *int32) error { return storeFlag(out, s&aborted != 0) }

// CoreDumped gives 1 if the signal left a core dump.
func (s Status) CoreDumped(out *int32) error { return storeFlag(out, s&dumped != 0) }

// ExitStatus gives the exit status, 128 + a signal's number, or 255 for an aborted job.
func (s Status) ExitStatus(out *int32) error { return store(out, int32(s&exitMask)) }

// Signal gives the name of the signal that ended the program, if one did.
func (s Status) Signal(out Buffer) error {
	if s&signaled == 0 {
		return out.Put("")
	}
	return out.Put(cmp.Or(unix.SignalName(syscall.Signal(s&exitMask-signalBase)), "UNKNOWN"))
}

// usageOf gives what a job took under Grid Engine's names and in its units, and then
// under GridWay's. Both have a start_time, which is Grid Engine's here.
func usageOf(info drmaa.JobInfo) []string {
	u := info.Usage
	entries := []string{
		"submission_time=" + epoch(u.SubmittedAt),
		"start_time=" + epoch(u.StartedAt),
		"end_time=" + epoch(u.EndedAt),
		"ru_wallclock=" + seconds(u.Wall),
		"ru_utime=" + seconds(u.UserCPU),
		"ru_stime=" + seconds(u.SystemCPU),
		"cpu=" + seconds(u.UserCPU+u.SystemCPU),
		fmt.Sprint("ru_maxrss=", u.MaxRSS/1024),
		fmt.Sprint("exit_status=", statusOf(info)&exitMask),
		"exit_time=" + u.EndedAt.Local().Format(time.TimeOnly),
		"cpu_time=" + clock(u.Wall),
		"xfr_time=" + clock(u.Transfer),
	}
	if info.Reason != "" {
		entries = append(entries, "reason="+info.Reason)
	}
	return entries
}

func epoch(t time.Time) string { return fmt.Sprint(max(0, t.Unix())) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.4f", d.Seconds()) }

func clock(d time.Duration) string {
	s := int64(d / time.Second)
	return fmt.Sprintf("%02d:%02d:%02d", s/3600, s/60%60, s%60)
}
