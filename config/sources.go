package config

import "time"

// A Source tells of hosts. Exactly one of BDII, File, Command and MAD is set.
type Source struct {
	// Name is unique, and safe as a file name.
	Name string

	BDII *BDII
	// File is the absolute path of a list of hosts in one of GridWay's forms. Root, if
	// set, is where the relative paths in it start.
	File, Root string
	// Command prints lines of attributes. Host is the one that a line with no HOSTNAME
	// is about.
	Command []string
	Host    string
	MAD     MAD

	DiscoveryInterval, MonitoringInterval time.Duration
	// Timeout bounds one refresh.
	Timeout time.Duration
	// ExpireAfter is how long a host stays after the source has left it out.
	ExpireAfter time.Duration
}

// A BDII is an LDAP directory of GLUE entries.
type BDII struct {
	// URLs are servers with the same data, in the order in which they are tried.
	URLs []string
	Base string
	// VO is the user's virtual organisation, and FQAN their VOMS attribute in it.
	VO, FQAN string
	// Filter, if set, is an LDAP filter that a queue's entry must pass.
	Filter   string
	StartTLS bool
	// CAPath is a file or directory of the certificates to trust, or empty for the system's.
	CAPath string
}

// A MAD is a program that speaks one of GridWay's line protocols.
type MAD struct {
	Program string
	// Args reaches it as one argument, as in GridWay.
	Args string
}
