package transport

import (
	"regexp"
	"syscall"

	"github.com/gridwright/gridwright/internal/host"
)

// unanswered is the askpass program of the daemon's own ssh. BatchMode does not reach
// the ssh that is started for a jump host, which would send an empty answer three times:
// enough to lock an account. So the first question from a server ends them both. It is
// told by the signal, since that ssh's stderr may lead nowhere.
const unanswered = `#!/bin/sh
[ -z "$SSH_ASKPASS_PROMPT" ] || exit 1
case $1 in
"Enter passphrase"* | "Enter PIN"* | "Confirm user presence"* | *"continue connecting"*) exit 1 ;;
esac
kill -USR1 0
`

var refusals = regexp.MustCompile(`Permission denied|Host key verification failed|Too many authentication failures`)

// Refused reports whether o is a failed login, which trying again soon will not mend.
func Refused(o *host.Outage) bool {
	return o.Step == host.StepConnect && refusals.MatchString(o.Message)
}

// typedMethods finds a refusal that lists, as a way to go on, a method that needs typing.
var typedMethods = regexp.MustCompile(`Permission denied \([^)]*\b(keyboard-interactive|password)\b`)

// wantedTyping returns, after Close, why ssh could not log in with nobody to type.
func (c *sshConn) wantedTyping() (why string, ok bool) {
	if status, _ := c.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() == syscall.SIGUSR1 {
		return "a jump host asks for a typed answer", true
	}
	return c.Complaint(), typedMethods.Match(c.stderr)
}
