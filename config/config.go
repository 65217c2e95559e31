package config

import (
	"log/slog"
	"time"
)

// Config is a checked configuration, with its defaults filled in.
type Config struct {
	// Sources are in the order in which they win over one another.
	Sources []Source
	// Rules are in the order in which they are tried.
	Rules     []Rule
	Sites     []Site
	Presets   []Preset
	Log       Log
	Migration Migration
	// Retention is how long a finished job is kept, in whole seconds. 0 is for ever.
	Retention time.Duration
	Shared    Shared
	// Users are in the file's order. See [Config.TermsOf].
	Users  []User
	Policy Policy
	Remote Remote
	Hooks  Hooks
}

// Migration holds the settings for moving jobs.
type Migration struct {
	// MonitorInterval is the span of one sample of a job's share of the CPU.
	MonitorInterval time.Duration
	// LostAfter is how long a site may be out of reach before its jobs are lost.
	// 0 is never.
	LostAfter time.Duration
}

// Log says what the daemon logs, and how much of it is kept.
type Log struct {
	Level slog.Level
	// MaxSizeMB is the size at which the log is rotated.
	MaxSizeMB int
	// MaxFiles is the number of rotated logs that are kept.
	MaxFiles int
}
