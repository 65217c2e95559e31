#!/bin/sh
# Usage: check.sh NODE CODE. Succeeds if the node's job did, and wrote something.
[ "$2" = 0 ] && [ -s "out/$1.txt" ]
