package grant

import (
	"runtime"
	"testing"

	"github.com/shirou/gopsutil/v4/mem"
)

func TestLimitsLieWithinTheNode(t *testing.T) {
	node, err := mem.VirtualMemory()
	if err != nil {
		t.Fatal(err)
	}
	cores, memory := Limits()
	if cores < 1 || cores > runtime.NumCPU() {
		t.Errorf("%d cores of a mask of %d", cores, runtime.NumCPU())
	}
	if memory < 1 || uint64(memory) > node.Total>>20 {
		t.Errorf("%d MB of the node's %d", memory, node.Total>>20)
	}
}
