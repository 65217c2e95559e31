#!/bin/sh
# An information MAD. Its argument is a directory, in which each directory is a host
# with a file of attributes.
root=$1

while read -r op id host _; do
	case $op in
	INIT) echo "INIT - SUCCESS -" ;;
	DISCOVER)
		hosts=
		for file in "$root"/*/attributes; do
			dir=${file%/*}
			[ -f "$file" ] && hosts="$hosts ${dir##*/}"
		done
		printf 'DISCOVER - SUCCESS%s\n' "${hosts:- -}"
		;;
	MONITOR)
		if attributes=$(tr '\r\n' '  ' <"$root/$host/attributes"); then
			printf 'MONITOR %s SUCCESS ARCH="%s" %s\n' "$id" "$(uname -m)" "$attributes"
		else
			echo "MONITOR $id FAILURE cannot read its attributes"
		fi
		;;
	FINALIZE)
		echo "FINALIZE - SUCCESS -"
		exit
		;;
	*) echo "$op $id FAILURE unknown operation" ;;
	esac
done
