#!/bin/sh
# Usage: sum.sh FILE...
# Adds up the areas that slice.sh printed. The first file says how many slices
# there are, so that any left from an earlier, larger array do not count.
set -eu

LC_ALL=C awk '
	NR == 1 { slices = $2 }
	$2 == slices { sum += $3; found++ }
	END {
		if (found == 0 || found != slices) {
			printf "found %d of %d slices\n", found, slices > "/dev/stderr"
			exit 1
		}
		printf "pi = %.12f\n", sum
	}' "$@"
