package grant

// ownGroups finds no bound: macOS has no control groups.
func ownGroups() limits { return limits{} }
