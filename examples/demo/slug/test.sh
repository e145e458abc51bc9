#!/bin/sh
# Checks slug.sh.
status=0

check() {
	got=$(sh slug.sh "$1")
	if [ "$got" = "$2" ]; then
		echo "ok: '$1' gives '$got'"
	else
		echo "FAIL: '$1' gives '$got', want '$2'"
		status=1
	fi
}

check 'Reins' 'reins'
check 'Release Notes' 'release-notes'
check 'Hello, World!' 'hello-world'
exit $status
