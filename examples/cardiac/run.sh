#!/bin/sh
# run.sh [14|202|2082] [FLAG...]: runs flow.yaml with that many tasks. Each patient takes
# two steps, a task for each point of the sweep, and a gather.
#
# Uses the gw that $GW names, or else the one in PATH. The flags go to gw flow run.
set -eu

here=$(dirname -- "$0")
size=${1:-14}
[ $# -eq 0 ] || shift

patients='1 2'
case $size in
14) ;; # 2 x (3 + 2 x 2)
202) # 2 x (3 + 7 x 7 x 2)
	set -- --set level=300,350,400,450,500,550,600 --set radius=3..9 --set dx=0,1 "$@" ;;
2082) # 3 + 11 x 7 x 3 x 3 x 3
	patients=1
	set -- --set patient=1 --set level=200,250,300,350,400,450,500,550,600,650,700 \
		--set radius=3..9 --set dx=-1..1 --set dy=-1..1 --set penalty=1..3 "$@" ;;
*)
	echo "$0: the sizes are 14, 202 and 2082" >&2
	exit 2 ;;
esac

"${GW:-gw}" flow run "$@" "$here/flow.yaml" >&2
for patient in $patients; do
	cat "$here/out/$patient/best"
done
