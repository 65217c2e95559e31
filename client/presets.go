package client

import (
	"context"
	"net/http"
)

// A Preset is a set of gw submit's flags that the configuration has given a name.
type Preset struct {
	Name  string   `json:"name"`
	Flags []string `json:"flags"`
}

// Presets lists the presets of the daemon's configuration.
func (c *Client) Presets(ctx context.Context) ([]Preset, error) {
	return call[[]Preset](ctx, c, http.MethodGet, "/v1/presets", nil)
}
