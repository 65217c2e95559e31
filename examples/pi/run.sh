#!/bin/sh
# Computes pi with an array of eight tasks and a job that adds up their results.
# Uses the gw that $GW names, or else builds one into bin/.
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

if [ -z "${GW:-}" ]; then
	root=${here%/examples/pi}
	GW=$root/bin/gw
	echo "Building $GW" >&2
	(cd "$root" && CGO_ENABLED=0 go build -o "$GW" ./cmd/gw)
fi

slices=$("$GW" submit -n 8 "$here/pi.jt")
sum=$("$GW" submit --after "$slices" "$here/sum.jt")
"$GW" wait "$slices" "$sum" >&2
cat "$here/out/pi.txt"
