package job

// A UID names one of a daemon's users.
type UID uint32

// Self is the daemon's own user: root in a shared daemon, and the only user of a
// personal one, whatever that one's number is.
const Self UID = 0

// Urgent is the priority of a job that goes before all others, whoever owns those.
const Urgent = MaxPriority
