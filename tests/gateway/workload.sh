# shellcheck shell=bash
# What the Linux client does through a gateway. A test defines on_server, which runs a command where
# the upstream's files are, and sets EXPORTED to the exported folder there.

ODD_SIZES=(1 2 3 4095 4097 8193 65537 1048575 2097153)
LINK_LENGTHS=(1 1023 1025 4095)
LISTING=2000

make_listing() {
	mkdir "$1/listing"
	(cd "$1/listing" && seq -f '%0200.0f' "$LISTING" | xargs touch)
}

link_text() {
	printf '%0*d' "$1" 7
}

# check_files DIR: it holds what write_files wrote.
check_files() {
	local length

	(cd "$1" && md5sum --quiet --check "$SHARED/sums") || fail "wrong bytes in $1"
	for length in "${LINK_LENGTHS[@]}"; do
		assert_equal "$(link_text "$length")" "$(readlink "$1/link$length")"
	done
}

write_files() {
	local size length

	if [[ ! -d $TMP/odd ]]; then
		mkdir "$TMP/odd"
		for size in "${ODD_SIZES[@]}"; do
			head -c "$size" /dev/urandom >"$TMP/odd/$size"
		done
		(cd "$TMP/odd" && md5sum -- * >"$SHARED/sums")
	fi
	cp -r "$TMP/odd" "$1"
	for length in "${LINK_LENGTHS[@]}"; do
		ln -s "$(link_text "$length")" "$1/link$length"
	done
}

# The upstream's own record of a lock, and not the client's, which is a FLOCK.
is_locked() {
	grep -qE "(POSIX|OFDLCK) .*:$(stat -c %i "$1") " /proc/locks
}

# check_lock PATH: under /mnt and EXPORTED.
check_lock() {
	local fd

	exec {fd}>"/mnt/$1"
	assert flock -w 60 "$fd"
	on_server assert is_locked "$EXPORTED/$1"
	flock -u "$fd"
	on_server refute is_locked "$EXPORTED/$1"
	exec {fd}>&-
}

# workload SERVER:DIR VERSION OPTIONS: leaves it mounted on /mnt, and its files in /mnt/vVERSION.
workload() {
	local folder=v$2

	step "version $2 with $3"
	mount_nfs "$1" /mnt "vers=$2,$3"
	write_files "/mnt/$folder"
	fio_verify "/mnt/$folder" --size=4m
	on_server check_files "$EXPORTED/$folder"

	# So that nothing comes from the client's cache.
	umount /mnt
	mount_nfs "$1" /mnt "vers=$2,$3"
	check_files "/mnt/$folder"
	assert_equal "$(seq -f '%0200.0f' "$LISTING" | md5sum)" \
		"$(find /mnt/listing -mindepth 1 -printf '%f\n' | sort | md5sum)"
}

# The rest up to under_load is for the kernel's server, in the same guest.

check_extended_attributes() {
	local value

	value=$(head -c 30000 /dev/urandom | base64 -w0)
	touch /mnt/tagged
	setfattr -n user.written -v "$value" /mnt/tagged
	assert_equal "$value" "$(getfattr --absolute-names --only-values -n user.written /srv/tagged)"
	touch /srv/marked
	setfattr -n user.read -v "$value" /srv/marked
	assert_equal "user.read=\"$value\"" "$(getfattr --absolute-names -d /mnt/marked | grep ^user)"
}

calls_made() {
	awk -v name="$1:" '$1 == name { calls += $2 } END { print calls }' /proc/self/mountstats
}

has_delegation() {
	grep -qs "type: deleg.*$1" /proc/fs/nfsd/clients/*/states
}

# The server gives none until it has tried the backchannel.
opens_with_delegation() {
	exec 9<&-
	echo old >"/srv/$1.$SECONDS"
	delegated=$1.$SECONDS
	exec 9<"/mnt/$delegated"
	has_delegation "$delegated"
}

returned_more_than() {
	(($(calls_made DELEGRETURN) > $1))
}

# The file stays open, so only a recall makes the client return its delegation.
check_recall() {
	local delegated returns revoked

	wait_for opens_with_delegation "$1"
	returns=$(calls_made DELEGRETURN)
	revoked=$(calls_made FREE_STATEID)
	echo new >>"/srv/$delegated"
	wait_for returned_more_than "$returns"
	refute has_delegation "$delegated"
	assert_equal "$revoked" "$(calls_made FREE_STATEID)"
	exec 9<&-
}

# Writes, reads back and compares, until $TMP/enough appears. It counts its rounds in its log.
load() {
	until [[ -e $TMP/enough ]]; do
		head -c 300001 /dev/urandom >"$TMP/pattern$2"
		dd if="$TMP/pattern$2" of="$1/load$2" bs=65536 oflag=direct conv=notrunc status=none
		dd if="$1/load$2" bs=1M iflag=direct status=none | cmp - "$TMP/pattern$2"
		echo round
	done
}

rounds() {
	grep -c '^round$' "$TMP/$1.log" || true
}

has_passed() {
	running "$1" || fail "$1 met an error"
	(($(rounds "$1") > $2))
}

loads_go_on() {
	local name

	for name; do
		wait_for -t 180 has_passed "$name" $(($(rounds "$name") + 1))
	done
}

# under_load 'DIR...' FUNCTION...: each function is an accident, which no folder may notice.
under_load() {
	local folder accident name names=()

	rm -f "$TMP/enough"
	for folder in $1; do
		name=load${#names[@]}
		spawn "$name" load "$folder" "${#names[@]}"
		names+=("$name")
	done
	loads_go_on "${names[@]}"
	for accident in "${@:2}"; do
		step "$accident, under load"
		"$accident"
		loads_go_on "${names[@]}"
	done
	touch "$TMP/enough"
	for name in "${names[@]}"; do
		finish "$name" || fail "$name met an error"
	done
}
