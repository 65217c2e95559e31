#!/bin/sh
# An execution MAD for the format rsl. Its argument is a directory, in which each
# directory is a host's home. A host starts no job while it has a file named closed.
#
# A job's handle is HOST/DIRECTORY. All that is known of the job is in that directory,
# so that another process of this MAD can recover it.
root=$1

# value prints the text that the description gives an attribute.
value() { sed -n "s/.*($1=\"\([^\"]*\)\").*/\1/p" "$file"; }

# run is a job's life, in the host's home. It outlasts the MAD.
run() {
	# shellcheck disable=SC2016 # the inner shell expands them
	env -i HOME="$PWD" PATH=/usr/local/bin:/usr/bin:/bin sh -c \
		'while [ -e closed ]; do sleep 1; done; : >"${0%/*}/em.started"; exec "./$0"' \
		"$executable" >"$stdout" 2>"$stderr" &
	echo $! >"$dir/em.pid"
	wait $!
	echo $? >"$dir/em.new" && mv "$dir/em.new" "$dir/em.exit"
	echo "CALLBACK $id SUCCESS $(state)"
}

submit() {
	executable=$(value executable) stdout=$(value stdout) stderr=$(value stderr)
	home=$root/${contact%%/*}
	[ -x "$home/$executable" ] || return
	handle=${contact%%/*}/${executable%/*}
	dir=$root/$handle
	(cd -- "$home" && run) </dev/null 2>/dev/null &
	echo $! >"$dir/em.watcher"
}

state() {
	kill -0 "$(cat "$dir/em.watcher")" 2>/dev/null
	watched=$?
	if [ -f "$dir/em.exit" ]; then
		echo "DONE:$(cat "$dir/em.exit")"
	elif [ $watched != 0 ]; then
		echo FAILED
	elif [ -f "$dir/em.started" ]; then
		echo ACTIVE
	else
		echo PENDING
	fi
}

remember() { eval "handle_$((id))=\$handle"; }

recall() {
	eval "handle=\${handle_$((id)):-}"
	dir=$root/$handle
	[ -n "$handle" ] && [ -f "$dir/em.watcher" ]
}

while read -r op id contact file; do
	case $op in
	INIT) echo "INIT - SUCCESS -" ;;
	SUBMIT)
		if submit; then
			remember
			echo "SUBMIT $id SUCCESS $handle"
		else
			echo "SUBMIT $id FAILURE the host has no such executable"
		fi
		;;
	POLL | RECOVER)
		[ "$op" = RECOVER ] && handle=$contact && remember
		if recall; then
			echo "$op $id SUCCESS $(state)"
		else
			echo "$op $id FAILURE no such job"
		fi
		;;
	CANCEL)
		if recall && { [ -f "$dir/em.exit" ] || kill "$(cat "$dir/em.pid")"; }; then
			echo "CANCEL $id SUCCESS -"
		else
			echo "CANCEL $id FAILURE no such job"
		fi
		;;
	FINALIZE)
		echo "FINALIZE - SUCCESS -"
		exit
		;;
	*) echo "$op $id FAILURE unknown operation" ;;
	esac
done
