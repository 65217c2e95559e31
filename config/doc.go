// Package config owns config.yaml: its keys and defaults, the messages for its
// mistakes, and the edits that add to it and remove sites. It is a part of the daemon
// and its commands, not a public API.
//
// Start at [Load]. Each section has a file, in which a list of fields (field.go) ties its keys
// to variables and to their parsers (values.go). That one list serves to read a file, and to
// write what [Add] splices into it (draft.go). A new key takes a field there, and a row in
// docs/configuration.md.
package config
