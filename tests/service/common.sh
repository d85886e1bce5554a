# shellcheck shell=bash
# What the tests of the service share.

# shellcheck source=tests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# shellcheck disable=SC2034
AS_NOBODY='setpriv --reuid=65534 --regid=65534 --clear-groups'

# status FILTER: part of the status of the daemon that was given --control "$TMP/control".
status() {
	rpcrdma status --control "$TMP/control" --json | jq -cr "$1"
}

status_is() {
	[[ $(status "$1") == "$2" ]]
}

times_logged() {
	grep -cE -- "$2" "$TMP/$1.log" || true
}

logged_more_than() {
	(($(times_logged "$2" "$3") > $1))
}

# reload OUTCOME: sends SIGHUP, and waits for a new line that matches.
reload() {
	local before

	before=$(times_logged rpcrdmad "$1")
	kill -HUP "${PID[rpcrdmad]}"
	wait_for logged_more_than "$before" rpcrdmad "$1"
}

# refused STATUS REGEX COMMAND...: it ends with that status, and its last line matches.
refused() {
	local status=0 output

	output=$(timeout 60 "${@:3}" 2>&1) || status=$?
	assert_match "$2" "${output##*$'\n'}"
	assert_equal "$1" "$status"
}
