# shellcheck shell=bash
# What the Linux client does on every path. The script that sources this defines EXPORT, and
# on_server COMMAND..., which runs a command where that folder is.

# shellcheck source=tests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

IO_LENGTHS=$BUILD/tests/transport/io_lengths
LONG_NAME=$(printf '%0200d' 0)
readonly IO_LENGTHS LONG_NAME

# exact_lengths RANGE...
exact_lengths() {
	step "calls and replies of lengths $*"
	"$IO_LENGTHS" write /mnt/lengths "$@"
	on_server "$IO_LENGTHS" check "$EXPORT/lengths" "$@"
	"$IO_LENGTHS" read /mnt/lengths "$@"
	rm /mnt/lengths
}

# Buffered reads ask for whole pages, so here it is the end of the file that falls unevenly.
odd_sizes() {
	local size

	step "files of odd sizes"
	printf abcdef >/mnt/six
	on_server grep -qx abcdef "$EXPORT/six"
	for size in 1 4097 1048575; do
		"$IO_LENGTHS" write "/mnt/odd$size" "$size"
		"$IO_LENGTHS" read "/mnt/odd$size" "$size"
		"$IO_LENGTHS" check "/mnt/odd$size" "$size"
	done
	assert_equal 6 "$(stat -c %s /mnt/six)"
}

link_text() {
	printf "%0$1d" "$1"
}

make_long_symlinks() {
	local size

	for size in 1023 1025 4095; do
		ln -s "$(link_text "$size")" "/mnt/link$size"
	done
}

check_long_symlinks() {
	local size

	for size in 1023 1025 4095; do
		assert_equal "$(link_text "$size")" "$(readlink "$1/link$size")"
	done
}

long_names() {
	seq -f "%05g$LONG_NAME" "$1"
}

# make_directory NAME ENTRIES
make_directory() {
	mkdir "$EXPORT/$1"
	long_names "$2" | (cd "$EXPORT/$1" && xargs touch)
}

big_listing() {
	step "a listing of 20,000 long names"
	on_server make_directory big 20000
	# shellcheck disable=SC2012
	assert_equal "$(long_names 20000 | cksum)" "$(ls -U /mnt/big | LC_ALL=C sort | cksum)"
}

# The client counts what it had to send twice, and replies that it could not make sense of.
assert_no_trouble() {
	local xprt

	read -ra xprt < <(sed -n '\, on /mnt ,,/^$/s/^\txprt:\trdma//p' /proc/self/mountstats)
	assert_equal "1 connection, 0 bad XIDs, 0 bad replies" \
		"${xprt[2]} connection, ${xprt[7]} bad XIDs, ${xprt[19]} bad replies"
}

# whole_job SERVER RANGE...
whole_job() {
	start_statd
	step "a mount with no option but rdma"
	mount_nfs "$1:$EXPORT" /mnt rdma
	assert_match 'vers=3,rsize=1048576,wsize=1048576,.*proto=rdma,' "$(grep ' /mnt nfs' /proc/mounts)"

	step "fio"
	fio_verify /mnt --size=16m
	fio_verify /mnt --size=1m --bsrange=4k-4k --iodepth=128
	exact_lengths "${@:2}"
	odd_sizes
	step "a source tree, and long symlinks"
	cp -a "$SOURCE"/{xprt,rpc} /mnt
	make_long_symlinks
	on_server check_long_symlinks "$EXPORT"
	assert_no_trouble

	# A new mount has nothing cached.
	umount /mnt
	mount_nfs "$1:$EXPORT" /mnt vers=3,proto=rdma,nordirplus
	assert diff -r "$SOURCE/xprt" /mnt/xprt
	assert diff -r "$SOURCE/rpc" /mnt/rpc
	check_long_symlinks /mnt
	big_listing
	assert_no_trouble
	umount /mnt
}

# brief_job SERVER [MOUNT_OPTIONS [RANGE...]]
brief_job() {
	mount_nfs "$1:$EXPORT" /mnt "vers=3,nolock,${2:-proto=rdma}"
	exact_lengths 1-4 4095-4097 65537 1048573-1048576 "${@:3}"
	assert_no_trouble
	umount /mnt
}
