package vitals

import (
	"testing"

	"github.com/shirou/gopsutil/v4/disk"
)

func TestRootsReserveIsNotFree(t *testing.T) {
	var d Disk
	if d.count(&disk.UsageStat{Total: 250, Used: 62, Free: 27}); *d.FreeBytes != 27 {
		t.Errorf("%d bytes are free, want 27", *d.FreeBytes)
	}
}
