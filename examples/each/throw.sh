#!/bin/sh
# Usage: throw.sh PLACE GRAVITY SPEED ANGLE
# Prints how far a ball flies over level ground with no air. The units are
# metres, seconds and degrees.
set -eu

printf '%s: ' "$1"
LC_ALL=C awk -v gravity="$2" -v speed="$3" -v angle="$4" 'BEGIN {
	radians = angle * atan2(0, -1) / 180
	printf "%.1f m\n", speed * speed * sin(2 * radians) / gravity
}'
