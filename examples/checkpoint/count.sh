#!/bin/sh
# Usage: count.sh LAST
# Adds up the numbers from 1 to LAST, slowly, and can go on from where it stopped.
set -eu

n=0 sum=0
if [ -e state ]; then read -r n sum <state; fi

# The rename makes sure that a checkpoint never holds half a state.
save() {
	echo "$n $sum" >state.new
	mv state.new state
}

# The signal may come between the two additions, so it only leaves a note.
leaving=
trap 'leaving=yes' USR1

echo "counting on $GW_HOSTNAME after $n"
while [ "$n" -lt "$1" ]; do
	n=$((n + 1))
	sum=$((sum + n))
	if [ -n "$leaving" ]; then
		save
		exit
	fi
	# A host that vanishes gives no warning. The signal may end these commands too.
	if [ $((n % 10)) -eq 0 ]; then save || :; fi
	sleep 0.1 || :
done
echo "sum = $sum"
