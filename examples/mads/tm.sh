#!/bin/sh
# A transfer MAD. Its argument is a directory, in which each directory is a host's home.
root=$1

# locate prints the path that a URL stands for.
locate() {
	case $1 in
	file:///*) printf '%s\n' "${1#file://}" ;;
	gsiftp://*/\~/?*)
		rest=${1#gsiftp://}
		printf '%s\n' "$root/${rest%%/*}/${rest#*/\~/}"
		;;
	*) echo "cannot reach $1" >&2 && false ;;
	esac
}

obey() {
	case $op in
	INIT | START | END | FINALIZE) ;;
	MKDIR) dir=$(locate "$source") && mkdir -m 700 -- "$dir" ;;
	RMDIR) dir=$(locate "$source") && chmod -R u+rwx -- "$dir" && rm -rf -- "$dir" ;;
	CP)
		from=$(locate "$source") && to=$(locate "$target") && cp -- "$from" "$to" &&
			{ [ "$mode" != X ] || chmod +x -- "$to"; }
		;;
	*) echo "unknown operation" && false ;;
	esac
}

while read -r op id copy mode source target; do
	[ "$op" = INIT ] && id=-
	if said=$(obey 2>&1 </dev/null); then
		echo "$op $id $copy SUCCESS -"
	else
		printf '%s FAILURE %s\n' "$op $id $copy" "$(printf %s "$said" | tr '\n' ' ')"
	fi
	[ "$op" = FINALIZE ] && exit
done
