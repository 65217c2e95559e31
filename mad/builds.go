package mad

import "github.com/gridwright/gridwright/mad/internal/platform"

// Builds returns the directory where the programs for other kinds of machine are looked for.
func Builds() (string, error) { return platform.Builds() }
