package drmaa

import (
	"time"

	"github.com/gridwright/gridwright/client"
)

// The standard's placeholders.
const (
	// Index stands for a bulk job's index. It works in the command, its arguments,
	// the environment's values, and every path.
	Index = "$drmaa_incr_ph$"
	// HomeDirectory, at the start of a path, stands for the user's home.
	HomeDirectory = "$drmaa_hd_ph$"
	// WorkingDirectory, at the start of a path, stands for the job's working directory.
	WorkingDirectory = "$drmaa_wd_ph$"
)

// A JobTemplate describes a job. Only RemoteCommand is required. A field that is set
// overrides NativeSpecification, which overrides JobCategory; lists add up.
//
// The job runs in place, in its working directory, unless the template names files
// to stage. Then it runs in a fresh directory on the site, and the working directory
// is where the files come from and go to.
type JobTemplate struct {
	// RemoteCommand is the program. A name with no slash is looked up in the site's PATH.
	RemoteCommand string
	// Args reach the program as they are, but for [Index] and Gridwright's own
	// variables, such as ${JOB_ID}.
	Args []string
	// Env holds NAME=value entries, which are added to this program's environment.
	Env []string
	// WorkingDirectory is by default the current one, where a relative one starts too.
	WorkingDirectory string
	// JobName is by default the program's name.
	JobName string
	// Hold submits the job in the state [UserOnHold].
	Hold bool

	// JobCategory names a preset in the configuration.
	JobCategory string
	// NativeSpecification holds flags of gw submit, quoted as in a shell.
	NativeSpecification string

	// InputPath, OutputPath and ErrorPath name the files of the standard streams, as
	// [host]:path or a plain path. The host is ignored. A directory takes output as
	// NAME.oID and errors as NAME.eID. A stream with no path is kept for gw logs.
	InputPath, OutputPath, ErrorPath string
	// JoinFiles sends errors to OutputPath too, and ErrorPath is ignored.
	JoinFiles bool
	// TransferFiles names the streams whose files are copied to or from the site.
	// Any of them makes the job a staged one.
	TransferFiles Streams

	// StartTime is when the job may start. If it has not ended by DeadlineTime, it is
	// killed.
	StartTime, DeadlineTime time.Time
	// The job is ended once it has run for the shorter of the hard limits.
	HardWallclockTimeLimit, HardRunDurationLimit time.Duration
	// The soft limits are estimates, on which nothing acts.
	SoftWallclockTimeLimit, SoftRunDurationLimit time.Duration

	// Email and BlockEmail are accepted. No mail is ever sent.
	Email      []string
	BlockEmail bool

	// The remaining fields are GridWay's extensions. Each means what the key of that
	// name means in a template file.

	// InputFiles, OutputFiles and RestartFiles each make the job a staged one.
	InputFiles, OutputFiles []client.Transfer
	RestartFiles            []string
	Requirements, Rank      string
	Type                    client.Type
	NP                      int
	// Priority runs from 0 to 20. Higher goes first.
	Priority            int
	RescheduleOnFailure *bool
	NumberOfRetries     *int
}

// Streams is a choice among a job's standard streams.
type Streams struct{ Input, Output, Error bool }
