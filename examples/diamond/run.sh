#!/bin/sh
# Finds the mean of the numbers from 1 to 100 with four jobs that pass files:
#
#            +-> sum ---+
#   numbers -+          +-> mean
#            +-> count -+
#
# Uses the gw that $GW names, or else the one in PATH.
set -eu

here=$(dirname -- "$0")
GW=${GW:-gw}

numbers=$("$GW" submit "$here/numbers.jt")
sum=$("$GW" submit --after "$numbers" "$here/sum.jt")
count=$("$GW" submit --after "$numbers" "$here/count.jt")
mean=$("$GW" submit --after "$sum" --after "$count" "$here/mean.jt")
"$GW" wait "$numbers" "$sum" "$count" "$mean" >&2
cat "$here/out/mean.txt"
