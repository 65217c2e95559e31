// Package e2e holds the tests that drive the built gw as a user would, against
// real OpenSSH and Slurm servers. What they claim, they take from what the jobs
// and the servers recorded, not from the daemon's word alone.
package e2e
