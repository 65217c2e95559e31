#!/bin/sh
# Runs a job with staged files through three MADs, under a daemon that lasts as long as
# this script. The hosts are directories beside that daemon's state.
# Uses the gw that $GW names, or else the one in PATH.
set -eu

here=$(dirname -- "$0")
GW=${GW:-gw}

GW_HOME=$(mktemp -d)
export GW_HOME
trap '"$GW" daemon stop >&2; rm -rf "$GW_HOME"' EXIT
trap 'exit 1' INT TERM
mkdir "$GW_HOME/example"
cp -R "$here"/?m.sh "$here/hosts" "$GW_HOME/example"
sed "s|/EXAMPLE|$GW_HOME/example|" "$here/config.yaml" >"$GW_HOME/config.yaml"

# Let both hosts come up, so that the job's RANK chooses between them.
while :; do
	hosts=$("$GW" host --json) # on its own, so that a failure ends the script
	[ "$(printf %s "$hosts" | grep -c '"state": *"up"')" -lt 2 ] || break
	sleep 0.2
done
"$GW" host >&2
"$GW" submit --wait "$here/sort.jt" >&2
cat "$here/out/stdout.txt" "$here/out/sorted.txt"
