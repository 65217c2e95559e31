package job

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Megabytes is an amount of memory, in units of 2^20 bytes as batch systems
// count it.
type Megabytes int64

// Seconds is a span of time.
type Seconds int64

// Upper bounds, far above real use, that keep sums from overflowing.
const (
	MaxMemory   Megabytes = 1 << 30 // a pebibyte
	MaxDuration Seconds   = 10 * 365 * 24 * 3600
)

var (
	memoryPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(?:([kmgt])(?:i?b)?)?$`)
	clockPattern  = regexp.MustCompile(`^(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)$`)
	spanPattern   = regexp.MustCompile(`^(?:([\d.]+)d)?(?:([\d.]+)h)?(?:([\d.]+)m(?:in)?)?(?:([\d.]+)s)?$`)
	splitNumber   = regexp.MustCompile(`[\d.]\s+[\d.]`)
)

// ParseMemory reads an amount such as 200M, 4G or 1.5GiB, and rounds it up to
// whole megabytes. A bare number counts megabytes.
func ParseMemory(text string) (Megabytes, error) {
	m := memoryPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return 0, fmt.Errorf("%q is not an amount of memory; write it like 200M or 4G", text)
	}
	scale := map[string]float64{"k": 1.0 / 1024, "": 1, "m": 1, "g": 1 << 10, "t": 1 << 20}[m[2]]
	n, err := strconv.ParseFloat(m[1], 64)
	if err != nil || n*scale > float64(MaxMemory) {
		return 0, fmt.Errorf("%q is more memory than the limit of %s", text, MaxMemory)
	}
	return Megabytes(math.Ceil(n * scale)), nil
}

// String gives the amount in the largest unit that divides it.
func (m Megabytes) String() string {
	switch {
	case m != 0 && m%(1<<20) == 0:
		return fmt.Sprintf("%dT", int64(m>>20))
	case m != 0 && m%(1<<10) == 0:
		return fmt.Sprintf("%dG", int64(m>>10))
	}
	return fmt.Sprintf("%dM", int64(m))
}

// ParseDuration reads a span such as 90s, 50m, 1h30m, 2d, 2:00:00 or
// 1-12:00:00, and rounds it up to whole seconds. A bare number counts seconds.
func ParseDuration(text string) (Seconds, error) {
	s := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if s != "" && strings.Trim(s, "0123456789.") == "" {
		s += "s"
	}
	// Both patterns capture days, hours, minutes and seconds, in that order.
	parts := clockPattern.FindStringSubmatch(s)
	if parts == nil && s != "" {
		parts = spanPattern.FindStringSubmatch(s)
	}
	if parts == nil && strings.Count(s, ":") == 1 {
		return 0, fmt.Errorf("%q may mean hours or minutes; write it like 90m or 1:30:00", text)
	}
	malformed := fmt.Errorf("%q is not a span of time; write it like 90s, 50m or 2:00:00", text)
	if parts == nil || splitNumber.MatchString(text) {
		return 0, malformed
	}
	var total float64
	for i, unit := range []float64{24 * 3600, 3600, 60, 1} {
		if parts[i+1] == "" {
			continue
		}
		n, err := strconv.ParseFloat(parts[i+1], 64)
		if err != nil {
			return 0, malformed
		}
		total += n * unit
	}
	if total > float64(MaxDuration) {
		return 0, fmt.Errorf("%q is longer than the limit of ten years", text)
	}
	// Floating point makes 1.1h a hair more than 3960 seconds.
	return Seconds(math.Ceil(math.Round(total*1e6) / 1e6)), nil
}

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

// String gives the span with no zero parts at its end: 2h, 1m30s.
func (s Seconds) String() string {
	text := s.Duration().String()
	if s != 0 && s%60 == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if s != 0 && s%3600 == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
