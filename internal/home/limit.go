package home

import "fmt"

// MaxBody bounds a request to the daemon. It has room for the largest table that the
// commands read.
const MaxBody = 512 << 20

// ErrTooLarge refuses a request that is past [MaxBody].
var ErrTooLarge = fmt.Errorf("the request is larger than the limit of %d MiB; split it into several", MaxBody>>20)
