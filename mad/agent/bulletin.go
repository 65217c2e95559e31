package agent

import (
	"errors"
	"io"
	"os"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A standing is how far a visitor has come.
//
// The visitor posts deciding and then looks for the bar. The carrier puts the bar and then
// gets the bulletin. So at least one sees the other, and a program never starts once the
// carrier has found it waiting behind a bar.
type standing int

const (
	waiting standing = iota
	deciding
	declined
	started
)

// A bulletin is an entry of bulletinFile. The last whole one says all. The file grows in
// place, because on NFS another node may go on seeing one that was replaced.
type bulletin struct {
	Standing standing `json:"standing"`
	// Dir is the absolute path of the directory at the site.
	Dir     string `json:"dir,omitempty"`
	Starved bool   `json:"starved,omitempty"`
	Stays   string `json:"stays,omitempty"`
	// Turn is the number of the last turnFile that the visitor has seen.
	Turn       int             `json:"turn,omitempty"`
	Suspension wire.Suspension `json:"suspension,omitzero"`
	// Checkpoint is the number of the latest.
	Checkpoint     int   `json:"checkpoint,omitempty"`
	CheckpointSize int64 `json:"checkpoint_size,omitempty"`
	// Exit is set once all that is to come back is ready.
	Exit        *wire.Result `json:"exit,omitempty"`
	OutputsSize int64        `json:"outputs_size,omitempty"`
	// OutputsFollow is set if outputsFile is not ready, but comes as the batch job ends.
	OutputsFollow bool `json:"outputs_follow,omitempty"`
}

// maxBulletins is years of checkpoints.
const maxBulletins = 64 << 20

func readBulletin(path string) (last bulletin, err error) {
	file, err := os.Open(path)
	if err != nil {
		return last, err
	}
	defer file.Close()
	err = errors.New("the job's " + bulletinFile + " is damaged")
	for r := codec.NewReader(io.LimitReader(file, maxBulletins)); ; {
		b, torn := codec.Next[bulletin](r)
		if torn != nil {
			return last, err
		}
		last, err = b, nil
	}
}
