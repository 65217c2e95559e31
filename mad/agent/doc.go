// Package agent owns everything that happens at a site. It is the only code that
// runs a user's process: on this machine, on an SSH host, inside a batch job and
// inside a pilot.
//
// One agent serves one site of one daemon, from a directory of its own. It
// outlives the daemon and the connection, and writes down every start and end,
// so that a daemon which comes back can ask what became of each attempt.
//
// # Where to start
//
// [Main] lists the program's roles. serve.go is the life of the one that a daemon talks to,
// and layout.go its directory. Its method start, in attempt.go, sends each task one of four ways:
//
//	way      on the agent's side   where the program runs        they talk by
//	direct   direct.go             the same process              calls
//	batcher  batcher.go            a runner, in batchjob.go      the attempt's directory
//	relay    relay.go              a pilot, in pilot.go          a line of package tether
//	carrier  carrier.go            a visitor, in visitor.go      copies of files
//
// All four end in run.go.
//
// # Running a program
//
//   - An order is a task with what its site adds, and an invocation is that worked out to what
//     exec takes. An execution is the program from its start to its result.
//   - A liaison is how an execution is told things and tells of them, whichever way it came.
//   - A family is the program's process group. A capture saves one of its streams, a keeper its
//     checkpoints, and a hold keeps their writes waiting while the disk is full.
//   - To revoke is to keep a program from starting, and to vacate is to have it save its state
//     and end. A wish is the latest order to suspend or resume it. A stint is a run that is to
//     leave before its queue's time limit.
//   - A word is what a job says of its own end, by GridWay's files or through its wrapper.
//   - A call asks for a process that a client can talk to, and a tie joins the two.
//
// # Batch jobs
//
//   - The poller gets one listing of all jobs. A trail is what listings and files have shown of
//     one job, and gives its result once there is positive evidence of that.
//   - An attempt is claimed once: by its runner, to start it, or by the agent, to bar it.
//
// # Pilots
//
//   - A ward is a pilot as its relay knows it, an errand is a task that it has been passed, and a
//     vigil is its trail.
//   - Its charter is written before it is sent, and its farewell once its tasks have ended. Its
//     muster opens each connection with all that it has, and its estate is what its journal
//     tells after its end. Its yard is its directory on its own node.
//
// # Sites that share no files
//
// The carrier takes each attempt on a journey through a batch.Passage. It sends a parcel, with
// the order and the inputs. The visitor answers in a bulletin, which only grows. A waybill records
// what is at the site, until that has been cleared away. A lookout follows the job in the way
// that its kind of passage calls for:
//
//   - A remote, such as GridWay's MADs or a Globus gatekeeper, is asked about each job.
//   - An element is ARC's remote. A job is booked there first, and released by its last input.
//   - A ferry is HTCondor with file transfer. The job's remote directory is a berth on the access
//     point, which a courier in the job keeps up to date.
//   - A barge is the ferry to an HTCondor-CE. It has no courier, so nothing comes back before
//     the job's end.
//
// A job is unseen while it may be running in a copy of its directory, where no order reaches it.
// At a grid site the bearer keeps the wallet that holds the user's credential.
//
// It is a part of the gw program, not an API.
package agent
