package main

// #include <stdint.h>
import "C"

import (
	"math"
	"sync"
	"unsafe"

	"github.com/gridwright/gridwright/drmaa/libdrmaa/internal/binding"
)

// Each of these gives nil for NULL.

func text(p *C.char) *string {
	if p == nil {
		return nil
	}
	return new(C.GoString(p))
}

func vector(p **C.char) []string {
	if p == nil {
		return nil
	}
	texts := []string{}
	for ; *p != nil; p = (**C.char)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))) {
		texts = append(texts, C.GoString(*p))
	}
	return texts
}

func buffer(p *C.char, size C.size_t) binding.Buffer {
	if p == nil {
		return nil
	}
	// A size such as (size_t)-1 is more than a slice can have.
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), min(size, math.MaxInt32))
}

func handleOut(p *C.uintptr_t) *binding.Handle { return (*binding.Handle)(unsafe.Pointer(p)) }

var constants struct {
	sync.Mutex
	made map[string]*C.char
}

// constant sets out to a C string that is never freed. There is one for each text.
func constant(out **C.char, s string) error {
	constants.Lock()
	defer constants.Unlock()
	if constants.made == nil {
		constants.made = map[string]*C.char{}
	}
	if constants.made[s] == nil {
		constants.made[s] = C.CString(s)
	}
	*out = constants.made[s]
	return nil
}
