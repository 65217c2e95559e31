// Package suggest owns the guess behind every "did you mean" in a message.
package suggest

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that is the fewest edits from name, ignoring
// letter case, or false if none is close enough to be what was meant. Of
// equally near candidates it returns the first in sorted order.
func Nearest(name string, candidates []string) (string, bool) {
	name = strings.ToLower(name)
	length := utf8.RuneCountInString(name)
	best, least, found := "", tolerance(length), false
	for _, candidate := range candidates {
		// The distance is at least the difference in length, and costs their product.
		if gap := utf8.RuneCountInString(candidate) - length; max(gap, -gap) > least {
			continue
		}
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if distance == 2 && swapped(name, strings.ToLower(candidate)) {
			distance = 1
		}
		if distance < least || distance == least && (!found || candidate < best) {
			best, least, found = candidate, distance, true
		}
	}
	return best, found
}

// tolerance is the most edits that still look like a slip in a name of the
// given length. Two swapped letters count as two edits.
func tolerance(length int) int {
	if length < 4 {
		return length / 2
	}
	return max(2, length/3)
}

// swapped reports whether b is a with two neighbours exchanged, which is one slip of the fingers.
func swapped(a, b string) bool {
	r := []rune(a)
	for i := 1; i < len(r); i++ {
		if string(r[:i-1])+string(r[i])+string(r[i-1])+string(r[i+1:]) == b {
			return true
		}
	}
	return false
}
