package home

// The HTTP headers that client and daemon exchange on the socket.
const (
	// CredentialsHeader carries the caller's CredentialVariables as a URL query.
	CredentialsHeader = "Gridwright-Credentials"
	// AttemptHeader gives the number of the attempt that a log answer is from.
	AttemptHeader = "Gridwright-Attempt"
	// LastHeader is true on a log answer after which no more can come.
	LastHeader = "Gridwright-Last"
)

// CredentialVariables name the variables that lead ssh to the user's keys and
// tickets.
var CredentialVariables = []string{"SSH_AUTH_SOCK", "KRB5CCNAME"}
