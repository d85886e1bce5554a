# shellcheck shell=bash
# What the tool must do with any server. Client and server may be different machines, so the two
# sides are apart, and meet in $SHARED.

# Around the inline thresholds and the longest transfer, with every amount of padding.
sizes=(0 1 2 3 900 1023 4095 4097 8050 8193 65538 1048575 1048577 3145731)
entries=2000

# json FILTER ARG...: the tool succeeds, and the filter is true of its one document.
json() {
	local output

	output=$(rpcrdma "${@:2}" --json) || fail "rpcrdma ${*:2}"
	[[ $(jq "$1" <<<"$output") == true ]] || fail "not $1: $output"
}

# refused STATUS REGEX ARG...: the tool fails, and the first line of stderr says why.
refused() {
	local output status=0

	output=$(timeout 60 rpcrdma "${@:3}" 2>&1 >/dev/null) || status=$?
	assert_match "^rpcrdma: .*$2" "${output%%$'\n'*}"
	assert_equal "$1" "$status"
}

long_names() {
	seq -f "%0200.0f" "$entries"
}

long_target() {
	printf 'x%.0s' {1..4095}
}

make_originals() {
	local size

	mkdir "$SHARED/originals"
	for size in "${sizes[@]}"; do
		head -c "$size" /dev/urandom >"$SHARED/originals/$size"
	done
}

# populate DIR, on the server.
populate() {
	cp -r "$SHARED/originals" "$1"
	mkdir "$1"/{big,links,scratch}
	(cd "$1/big" && long_names | xargs touch)
	ln -s "$(long_target)" "$1/links/long"
	ln -s abc "$1/links/short"
}

# copy_both_ways URL_OF_DIR FOLDER_NAME OPTION...
copy_both_ways() {
	local size

	for size in "${sizes[@]}"; do
		rpcrdma get "${@:3}" "$1/originals/$size" "$TMP/got"
		assert cmp "$SHARED/originals/$size" "$TMP/got"
		rpcrdma put "${@:3}" "$TMP/got" "$1/$2/$size"
		rm "$TMP/got"
	done
}

# check_copies DIR/FOLDER_NAME, on the server.
check_copies() {
	assert diff -r "$SHARED/originals" "$1"
}

# list URL_OF_DIR OPTION...
list() {
	rpcrdma ls "${@:2}" "$1/big" >"$TMP/listing"
	assert cmp <(long_names) <(awk '{ print $NF }' "$TMP/listing" | sort)
	rpcrdma ls "${@:2}" "$1/links" >"$TMP/listing"
	assert grep -q '^lrwxrwxrwx .* short -> abc$' "$TMP/listing"
	assert grep -qF " long -> $(long_target)" "$TMP/listing"
}

# load URL_OF_DIR OPTION...: many calls at once. The reads check their data themselves.
load() {
	local bench=(rpcrdma bench "$1/scratch" --file-size 2M "${@:2}")

	assert_match ' 600 operations' "$("${bench[@]}" --op getattr --depth 200 --count 600)"
	assert_match ' 256 operations' "$("${bench[@]}" --op read --size 4097 --depth 64 --count 256 --random)"
	assert_match ' 256 operations' "$("${bench[@]}" --op write --size 8191 --depth 64 --count 256)"
	assert_match ' 16 operations' \
		"$("${bench[@]}" --op read --size 1048575 --depth 4 --connections 2 --count 16)"
}

# check_empty DIR: no temporary or benchmark file is left.
check_empty() {
	assert_equal '' "$(ls -A "$1")"
}

# bench_every_operation URL_OF_DIR OPTION...
bench_every_operation() {
	local op bench=(bench "$1/scratch" --count 100 --file-size 256K "${@:2}")

	for op in null getattr lookup create; do
		json '.operations == 100 and .bytes == 0' "${bench[@]}" --op "$op"
	done
	json '.bytes == 409600 and .files == 5' "${bench[@]}" --op read --files 5 --random --uids 3
	json '.bytes == 409600' "${bench[@]}" --op write --connections 3
	json '.bytes == 300' "${bench[@]}" --op write --stable --size 3
	json '.entries_per_second > 0' "${bench[@]}" --op readdirplus --files 50 --size 2K --depth 2
}
