//go:build !linux

package testbed

import "errors"

func isolate(func() int) (status int, err error) {
	return 0, errors.New("only Linux has namespaces")
}

func (mount) request() error { return errors.ErrUnsupported }
