package binding

import (
	"strings"

	"github.com/gridwright/gridwright/drmaa"
	"github.com/gridwright/gridwright/internal/version"
)

// System is the name by which the library knows the system.
const System = "Gridwright"

// Implementation names the library and its release.
func Implementation() string { return "DRMAA for " + System + " " + version.Current() }

// Version gives the version of the standard.
func Version(major, minor *uint32) error {
	if err := store(major, 1); err != nil {
		return err
	}
	return store(minor, 0)
}

// DescribeCode says what an error's number means. It has few answers, as the
// library keeps each for good.
func DescribeCode(code int) string {
	switch {
	case code == 0:
		return "success"
	case code < 0 || code > int(drmaa.ErrNoMoreElements):
		return "unknown error"
	}
	return drmaa.Code(code).Error()
}

// DescribeState gives the name that drmaa.h has for a state.
func DescribeState(state int) string {
	switch s := drmaa.State(state); s {
	case drmaa.Undetermined, drmaa.QueuedActive, drmaa.SystemOnHold, drmaa.UserOnHold, drmaa.UserSystemOnHold,
		drmaa.Running, drmaa.SystemSuspended, drmaa.UserSuspended, drmaa.UserSystemSuspended, drmaa.Done, drmaa.Failed:
		return "DRMAA_PS_" + strings.ToUpper(s.String())
	}
	return "unknown state"
}
