#!/bin/sh
# Usage: slice.sh SLICE SLICES STEPS
# Integrates 4/(1+x^2) over one of SLICES equal parts of [0,1], by the midpoint
# rule. The parts add up to pi. Prints SLICE, SLICES and the area.
set -eu

LC_ALL=C awk -v slice="$1" -v slices="$2" -v steps="$3" 'BEGIN {
	if (slices < 1) slices = 1  # a job outside an array does the whole
	width = 1 / (slices * steps)
	for (i = 0; i < steps; i++) {
		x = (slice * steps + i + 0.5) * width
		sum += 4 / (1 + x * x)
	}
	printf "%d %d %.17g\n", slice, slices, sum * width
}'
