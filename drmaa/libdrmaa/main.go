//go:build cgo

// Libdrmaa is the C binding of DRMAA 1.0:
//
//	go build -buildmode=c-shared -o libdrmaa.so ./drmaa/libdrmaa
//
// Programs include the drmaa.h of this directory, and not the libdrmaa.h that the
// build writes. This package owns the way from C to Go and back, and the library's
// manners towards the program that loads it. What each call means is in
// internal/binding, which needs no cgo.
package main

import (
	"github.com/gridwright/gridwright/drmaa/libdrmaa/internal/binding"
	"github.com/gridwright/gridwright/internal/home"
)

var lib binding.Library

func init() {
	restoreFileLimit()
	home.Delegate = startDaemon
}

func main() {}
