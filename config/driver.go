package config

import "slices"

// A Driver is the way in which a site runs jobs.
type Driver string

// The drivers.
const (
	Local Driver = "local"
	SSH   Driver = "ssh"
	Slurm Driver = "slurm"
	// GridEngine serves Sun's, Univa's, Altair's and the open forks.
	GridEngine Driver = "gridengine"
	HTCondor   Driver = "htcondor"
	OAR        Driver = "oar"
	// PBS serves PBS Professional, OpenPBS and Torque.
	PBS Driver = "pbs"
	LSF Driver = "lsf"
	// ARC is NorduGrid's computing element, by its REST interface.
	ARC Driver = "arc"
	// GRAM is Globus's gatekeeper, with GridFTP for files.
	GRAM Driver = "gram"
	// Grid is for a rule. It stands for the driver of the interface that each host publishes.
	Grid Driver = "grid"
	// External runs jobs through GridWay's execution and transfer MADs.
	External Driver = "external"
)

var batchDrivers = []Driver{Slurm, GridEngine, HTCondor, OAR, PBS, LSF}

func (d Driver) isBatch() bool { return slices.Contains(batchDrivers, d) }

// isMiddleware reports whether the driver stands in front of a batch system of any kind.
func (d Driver) isMiddleware() bool { return d == ARC || d == GRAM || d == Grid }

// submits reports whether Gridwright itself hands jobs to a queue.
func (d Driver) submits() bool { return d.isBatch() || d.isMiddleware() }

// hasQueues reports whether jobs may wait at a site with this driver.
func (d Driver) hasQueues() bool { return d.submits() || d == External }
