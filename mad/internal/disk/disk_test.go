package disk

import (
	"io/fs"
	"math"
	"syscall"
	"testing"
)

func TestFull(t *testing.T) {
	for errno, want := range map[syscall.Errno]bool{syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EACCES: false, syscall.EFBIG: false} {
		if got := Full(&fs.PathError{Op: "write", Path: "out", Err: errno}); got != want {
			t.Errorf("Full(%v) = %t", errno, got)
		}
	}
}

func TestRoom(t *testing.T) {
	if err := Room(t.TempDir(), 0); err != nil {
		t.Error(err)
	}
	if err := Room(t.TempDir(), math.MaxInt64/2); !Full(err) {
		t.Errorf("room for exabytes: %v", err)
	}
}
