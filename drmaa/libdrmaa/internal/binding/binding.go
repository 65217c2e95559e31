// Package binding is the C binding of DRMAA, less the C. It owns the attributes'
// names and formats, handles, buffers and wait statuses, and leaves the meaning of
// sessions and jobs to package drmaa.
//
// Its functions have the shape of drmaa.h's: results go to arguments, and nil
// stands for NULL.
package binding

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gridwright/gridwright/drmaa"
)

// Do runs the work of one call, and returns its error's number. A panic is an
// internal error, as it would otherwise end the program that loaded the library.
func Do(diagnosis Buffer, work func() error) (code drmaa.Code) {
	defer func() {
		if cause := recover(); cause != nil {
			code = report(diagnosis, errorf(drmaa.ErrInternal, "%v", cause))
		}
	}()
	return report(diagnosis, work())
}

func report(diagnosis Buffer, err error) drmaa.Code {
	if err == nil {
		return 0
	}
	diagnosis.fill(strings.ToValidUTF8(err.Error(), "?")) // Python decodes it
	if code, ok := errors.AsType[drmaa.Code](err); ok {
		return code
	}
	return drmaa.ErrInternal
}

func errorf(code drmaa.Code, format string, args ...any) error {
	return &drmaa.Error{Code: code, Err: fmt.Errorf(format, args...)}
}

func null(what string) error { return errorf(drmaa.ErrInvalidArgument, "%s is NULL", what) }

// store sets what a caller's pointer points to.
func store[T any](out *T, value T) error {
	if out == nil {
		return null("the pointer for the result")
	}
	*out = value
	return nil
}

// A Buffer is a caller's room for a C string.
type Buffer []byte

// Put writes as much of text as fits.
func (b Buffer) Put(text string) error {
	if err := b.holds(1); err != nil {
		return err
	}
	b.fill(text)
	return nil
}

// putWhole is for text that would name something else if it were cut.
func (b Buffer) putWhole(text string) error {
	if err := b.holds(len(text) + 1); err != nil {
		return err
	}
	b.fill(text)
	return nil
}

func (b Buffer) holds(size int) error {
	switch {
	case b == nil:
		return null("the buffer for the result")
	case len(b) < size:
		return errorf(drmaa.ErrInvalidArgument, "the buffer for the result has %d bytes, and needs %d", len(b), size)
	}
	return nil
}

// fill writes the whole characters of text that fit before a NUL, if even that fits.
func (b Buffer) fill(text string) {
	if len(b) == 0 {
		return
	}
	n := min(len(text), len(b)-1)
	for 0 < n && n < len(text) && !utf8.RuneStart(text[n]) {
		n--
	}
	b[copy(b, text[:n])] = 0
}
