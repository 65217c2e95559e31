package gwd

import (
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
)

func (d *daemon) getPresets(r *http.Request) ([]client.Preset, error) {
	return read(r.Context(), d, func(time.Time) ([]client.Preset, error) {
		presets := make([]client.Preset, len(d.presets))
		for i, p := range d.presets {
			presets[i] = client.Preset(p)
		}
		return presets, nil
	})
}
