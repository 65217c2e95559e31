#!/bin/sh
# Moves a counting job from one site to another in mid-run. Both sites are this
# machine, under a daemon that lasts as long as this script.
# Uses the gw that $GW names, or else the one in PATH.
set -eu

here=$(dirname -- "$0")
GW=${GW:-gw}

GW_HOME=$(mktemp -d)
export GW_HOME
trap '"$GW" daemon stop >&2; rm -rf "$GW_HOME"' EXIT
trap 'exit 1' INT TERM
cat >"$GW_HOME/config.yaml" <<EOF
sites:
  - {name: first, driver: local, slots: 1, attributes: [SPEED=2]}
  - {name: second, driver: local, slots: 1, attributes: [SPEED=1]}
EOF

job=$("$GW" submit --rank SPEED "$here/count.jt")
# Let it count until its first checkpoint has come home, or it has ended.
until "$GW" history --json "$job" | grep -Eq '"(checkpoint|ended)_at": *"'; do sleep 0.2; done
"$GW" migrate "$job" --to second >&2
"$GW" wait "$job" >&2

"$GW" history "$job"
cat "$here/out/count.txt"
