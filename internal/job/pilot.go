package job

// A PilotID names one of a user's pilots at a site.
type PilotID string

// A PilotOrder is what an [Order] says of a pilot.
type PilotOrder struct {
	// ID is empty for a Discharge of all.
	ID PilotID `json:"id"`
	// These are for Launch. Avoid names the nodes on which pilots have lately failed.
	Queue     string    `json:"queue,omitempty"`
	Resources Resources `json:"resources,omitzero"`
	Avoid     []string  `json:"avoid,omitempty"`
	// Gently has a Discharge wait for the pilot's tasks.
	Gently bool `json:"gently,omitempty"`
}
