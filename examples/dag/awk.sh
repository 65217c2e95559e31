#!/bin/sh
# A template's EXECUTABLE is a file, so this finds awk in the site's PATH.
LC_ALL=C exec awk "$@"
