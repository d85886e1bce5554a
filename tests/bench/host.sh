# shellcheck shell=bash
# The sections that run on this machine, over loopback.
# shellcheck source=tests/bench/table.sh
source "$SOURCE/tests/bench/table.sh"

read -ra daemon_options <<<"${BENCH_DAEMON:-}"
read -ra client_options <<<"${BENCH_CLIENT:-}"

# The exported folder, and what each server was last started with.
data=''
declare -A started_with=()

# Sets $data to a folder on disk or in memory.
use_folder() {
	data=$TMP/$1
	[[ ! -d $data ]] || return 0
	mkdir -m 1777 "$data"
	if [[ $1 == memory ]]; then
		mount -t tmpfs memory "$data"
		at_exit umount --lazy "$data"
	fi
}

# Succeeds, with any such server stopped, unless NAME is running with these SETTINGS already.
needs_start() {
	[[ ${started_with[$1]:-} != "$2" ]] || return 1
	[[ ! -v PID[$1] ]] || stop "$1" KILL
	started_with[$1]=$2
}

serve_with_ganesha() {
	if needs_start ganesha "$data"; then
		start_ganesha "$data"
	fi
}

# With UNPRIVILEGED set it runs as nobody, who may not be able to reach the build folder.
serve_with_ours() {
	local program=$BUILD wrap=''

	needs_start rpcrdmad "$data ${UNPRIVILEGED:-}" || return 0
	rm -rf "$TMP/rpcrdmad.state"
	mkdir -m 700 "$TMP/rpcrdmad.state"
	if [[ -v UNPRIVILEGED ]]; then
		install -D "$BUILD/rpcrdmad" "$TMP/bin/rpcrdmad"
		chown 65534 "$TMP/rpcrdmad.state"
		program=$TMP/bin wrap='setpriv --reuid=65534 --regid=65534 --clear-groups'
	fi
	BUILD=$program WRAP=$wrap start_rpcrdmad --rw --no-root-squash --insecure --provider iwarp \
		--rdma 127.0.0.1:20049 --tcp 127.0.0.1:3049 --rpcbind=no \
		--control "$TMP/rpcrdmad.state/control" "${daemon_options[@]}" "$data"
}

url() {
	case $1 in
	ganesha) echo tcp://127.0.0.1:2049 ;;
	iwarp) echo rdma://127.0.0.1:20049 ;;
	tcp) echo tcp://127.0.0.1:3049 ;;
	esac
}

# figures URL PID OPTION...: prints a rate and the CPU times, for compare().
figures() {
	rpcrdma bench --json --provider iwarp --time "$BENCH_SECONDS" --server-pid "$2" "${@:3}" \
		"${client_options[@]}" "$1" >"$TMP/result" || return
	jq -r '[if .entries_per_second > 0 then .entries_per_second else .operations_per_second end |
		round] + ([.server_cpu_us, .client_cpu_us] | map(. * 100 | round / 100)) | join(" ")' \
		"$TMP/result"
}

measure_server() {
	local server=rpcrdmad mount_port=3049

	[[ $1 != ganesha ]] || server=ganesha mount_port=20048
	figures "$(url "$1")$data${BELOW:-}" "${PID[$server]}" --mount-port "$mount_port" "${@:2}"
}

# server_row ROW LABEL TARGET OPTION...
server_row() {
	wanted "$1" || return 0
	use_folder "${FOLDER:-disk}"
	serve_with_ganesha
	serve_with_ours
	[[ ! -v PREPARE ]] || "$PREPARE"
	compare "$2" "$3" "${MEASURE:-measure_server}" ganesha "${@:4}"
}

section_main() {
	local small=(--size 4K --random) large=(--size 1M --depth 8)

	rounds=3
	comparison "Beside Ganesha on TCP: one connection, warm cache" Ganesha calls/s
	server_row getattr-1 "GETATTR, depth 1" 2.5 --op getattr --files 1 --depth 1
	server_row read-1 "4 KiB READ, depth 1" 2.1 --op read "${small[@]}" --depth 1
	server_row getattr-64 "GETATTR, depth 64" 20 --op getattr --files 1 --depth 64
	server_row lookup-64 "LOOKUP, depth 64" 10 --op lookup --depth 64
	server_row read-64 "4 KiB random READ, depth 64" 10 --op read "${small[@]}" --depth 64
	server_row write-64 "4 KiB random unstable WRITE, depth 64" 6/8 --op write "${small[@]}" --depth 64
	server_row read-1m "1 MiB READ, depth 8" 2 --op read "${large[@]}"
	server_row write-1m "1 MiB unstable WRITE, depth 8" 2 --op write "${large[@]}"
}

make_big_directory() {
	[[ ! -d $data/big ]] || return 0
	mkdir "$data/big"
	(cd "$data/big" && seq -f 'entry-%.0f' $((100000 / BENCH_SCALE)) | xargs touch)
}

measure_new_server() {
	if [[ $1 == ganesha ]]; then
		started_with[ganesha]='' && serve_with_ganesha
	else
		started_with[rpcrdmad]='' && serve_with_ours
	fi
	measure_server "$@"
}

section_wide() {
	local files=$((10000 / BENCH_SCALE)) small=(--size 4K --random --depth 64) connections op
	local listing="READDIRPLUS of $((100000 / BENCH_SCALE))" many=(--files "$files" --file-size 4K "${small[@]}")
	# Only our files' pages go: the rest of the machine keeps its cache.
	local cold=(--once --file-size $((256 / BENCH_SCALE + 1))M --before
		"find '${TMP:-}/disk' -path '*/rpcrdma-bench-*/*' -exec dd if={} iflag=nocache count=0 status=none ';'")

	rounds=1
	comparison "Beside Ganesha on TCP: other work, at depth 64 unless stated" Ganesha calls/s
	server_row uids-read "4 KiB READ, 8 uids in turn" 1 --op read "${small[@]}" --uids 8
	server_row uids-write "4 KiB WRITE, 8 uids in turn" 1 --op write "${small[@]}" --uids 8
	server_row cold-4k "4 KiB random READ, cold cache" 1 --op read "${small[@]}" "${cold[@]}"
	server_row cold-1m "1 MiB READ, cold cache, depth 8" 1 --op read --size 1M --depth 8 "${cold[@]}"
	server_row stable-1 "4 KiB stable WRITE, depth 1" 1 --op write --stable "${small[@]}" --depth 1
	server_row stable-64 "4 KiB stable WRITE" 1 --op write --stable "${small[@]}"
	server_row read-64k "64 KiB READ, depth 16" 1 --op read --size 64K --depth 16
	server_row write-64k "64 KiB WRITE, depth 16" 1 --op write --size 64K --depth 16
	server_row crc-4k "4 KiB READ, CRC on iWARP" 1 --op read "${small[@]}" --crc
	server_row crc-1m "1 MiB READ, CRC on iWARP, depth 8" 1 --op read --size 1M --depth 8 --crc
	for connections in 1 16 256; do
		server_row "connections-$connections" "4 KiB READ, depth 4, connections: $connections" 1 \
			--op read "${small[@]}" --depth 4 --connections "$connections"
	done
	# 250 replies are nearly the whole directory.
	PREPARE=make_big_directory BELOW=/big MEASURE=measure_new_server server_row readdirplus-first \
		"$listing, the first time (entries/s)" 1 --op readdirplus --depth 1 --count $((250 / BENCH_SCALE + 1))
	PREPARE=make_big_directory BELOW=/big server_row readdirplus \
		"$listing, repeated (entries/s)" 1 --op readdirplus --depth 1 --time "$(times_seconds 3)"
	for op in getattr read write; do
		UNPRIVILEGED=yes server_row "unprivileged-$op" "${op^^}, ours unprivileged" 1 \
			--op "$op" --files 1 "${small[@]}"
	done
	# On a disk, making these files would take longer than all the rest.
	for op in getattr lookup read write; do
		FOLDER=memory server_row "files-$op" "${op^^}, $files files on tmpfs" 1 --op "$op" "${many[@]}"
	done
	FOLDER=memory server_row create "CREATE and REMOVE on tmpfs, depth 16" 1 --op create
}

start_proxies() {
	need haproxy
	cat >"$TMP/haproxy.cfg" <<-END
		listen nfs
			mode tcp
			bind 127.0.0.1:5049
			timeout connect 10s
			timeout client 10m
			timeout server 10m
			server ganesha 127.0.0.1:2049
	END
	spawn haproxy haproxy -db -f "$TMP/haproxy.cfg"
	wait_for serves haproxy listening 5049
	NAME=gateway start_rpcrdmad --provider iwarp --rdma 127.0.0.1:21049 --tcp 127.0.0.1:4049 \
		--rpcbind=no --control off "${daemon_options[@]}" --forward "$(url ganesha)"
}

measure_proxy() {
	local proxy=gateway url

	case $1 in
	haproxy) url=tcp://127.0.0.1:5049 proxy=haproxy ;;
	iwarp) url=rdma://127.0.0.1:21049 ;;
	tcp) url=tcp://127.0.0.1:4049 ;;
	esac
	figures "$url$data" "${PID[$proxy]}" --mount-port 20048 --v4-path /export "${@:2}"
}

# gateway_row VERSION OP SIZE DEPTH
gateway_row() {
	wanted "v$1-$2-${3,,}" || return 0
	use_folder disk
	serve_with_ganesha
	[[ -v PID[gateway] ]] || start_proxies
	compare "NFSv$1 ${3:0:-1} ${3: -1}iB ${2^^}, depth $4" 1 measure_proxy haproxy \
		--nfs-version "$1" --op "$2" --size "$3" --depth "$4" --random
}

section_gateway() {
	local version op

	rounds=3
	comparison "The gateway beside HAProxy in TCP mode, before Ganesha (the server's CPU is the proxy's)" \
		HAProxy calls/s
	for version in 3 4.1; do
		for op in read write; do
			gateway_row "$version" "$op" 4K 64
			gateway_row "$version" "$op" 1M 8
		done
	done
}

# measure_copy nfs-cp|dd|iwarp|tcp get|put: prints MB/s, from the program's start to its end.
measure_copy() {
	local from=$data/original to=$data/copy command start end

	case $1-$2 in
	nfs-cp-get) command=(nfs-cp "nfs://127.0.0.1$from?nfsport=3049&mountport=3049" "$to") ;;
	nfs-cp-put) command=(nfs-cp "$from" "nfs://127.0.0.1$to?nfsport=3049&mountport=3049") ;;
	dd-get) command=(dd "if=$from" "of=$to" bs=1M) ;;
	dd-put) command=(dd "if=$from" "of=$to" bs=1M conv=fsync) ;;
	*-get) command=(rpcrdma get --provider iwarp --mount-port 3049 "$(url "$1")$from" "$to") ;;
	*-put) command=(rpcrdma put --provider iwarp --mount-port 3049 "$from" "$(url "$1")$to") ;;
	esac
	# In a virtual machine, pages that have lain free cost several times as much to touch. So
	# use and free a quarter more than the file needs: the copy takes other memory too.
	dd if=/dev/zero "of=$to" bs=1280K count=$(($(stat -c %s "$from") >> 20)) status=none
	rm "$to"
	start=${EPOCHREALTIME/./}
	"${command[@]}" >"$TMP/copy.log" 2>&1 || { cat "$TMP/copy.log" >&2 && return 1; }
	end=${EPOCHREALTIME/./}
	cmp "$from" "$to" >&2 || return
	echo $(($(stat -c %s "$from") / (end - start)))
	# The server may hold the file open a while, and must not free it during the next copy.
	truncate -s 0 "$to"
}

section_copy() {
	local direction size=$((1024 / BENCH_SCALE))

	rounds=4
	comparison "Copies beside libnfs's nfs-cp, against our server; the best of $rounds" nfs-cp MB/s \
		"local dd MB/s"
	for direction in get put; do
		wanted "$direction" || continue
		need nfs-cp
		use_folder disk
		serve_with_ours
		[[ -e $data/original ]] || { head -c "${size}M" /dev/urandom >"$data/original" && sync -f "$data"; }
		BEST=yes ALSO=dd compare "$direction of $size MiB" 2 measure_copy nfs-cp "$direction"
	done
	[[ ! -e $data/original ]] || rm "$data/original" "$data/copy"
}

section_library() {
	wanted echo || return 0
	printf "\n### An rpcgen program on our handles beside libtirpc's TCP\n\n"
	"$SOURCE/tests/library/bench" || touch "$SHARED/failed"
}

# measure_fairness PATH [apart]
# The pause makes each GETATTR meet the stream at a new moment; without it, quick ones come in runs.
# Clients on other hosts would not hold up each other or the server. "apart" imitates that by priorities.
measure_fairness() {
	local bench=(rpcrdma bench --provider iwarp --mount-port 3049 "$(url "$1")$data") p50 p99
	local low=() high=()

	[[ -z ${2:-} ]] || low=(chrt --idle 0) high=(chrt --fifo 1)
	rm -f "$TMP/streaming"
	spawn stream "${low[@]}" "${bench[@]}" --op read --size 1M --depth 8 --time 600 --json \
		--before "touch '$TMP/streaming'"
	wait_for serves stream test -e "$TMP/streaming"
	"${high[@]}" "${bench[@]}" --op getattr --depth 1 --pause 0.001 \
		--time "$(times_seconds 3)" --json >"$TMP/result"
	stop stream
	read -r p50 p99 < <(jq -r '.latency_us | "\(.p50 | round) \(.p99 | round)"' "$TMP/result")
	((p99 < 1000)) || p99+='*'
	print_row "GETATTR beside 1 MiB READs, $1${2:+, $2}" "$p50" "$p99" 1000 \
		"$(jq '.bytes_per_second / 1e6 | round' "$TMP/stream.log")"
}

# The nanoseconds that the daemon's present threads have run.
daemon_cpu() {
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' "/proc/${PID[rpcrdmad]}"/task/*/schedstat
}

# measure_idle LABEL REST: REST, in measurement times, lets workers and buffers go first.
measure_idle() {
	local before after resident

	sleep "$(times_seconds "$2")"
	before=$(daemon_cpu)
	sleep "$(times_seconds 3)"
	after=$(daemon_cpu)
	resident=$(awk '/^VmRSS/ { printf "%.1f%s", $2 / 1024, $2 < 16384 ? "" : "*" }' \
		"/proc/${PID[rpcrdmad]}/status")
	print_row "$1" $((after > before ? (after - before) / 1000 : 0)) "$resident" 16
}

section_cost() {
	local path

	table "Fairness: a call each millisecond beside a stream" Work "p50 us" "p99 us" "p99 target" "stream MB/s"
	for path in "${paths[@]}"; do
		wanted "fairness-$path" || continue
		use_folder disk
		serve_with_ours
		measure_fairness "$path"
		measure_fairness "$path" apart
	done

	wanted idle || return 0
	table "An idle daemon" When "CPU us in $(times_seconds 3) s" "resident MiB" "target MiB"
	use_folder disk
	started_with[rpcrdmad]=''
	serve_with_ours
	measure_idle "Just started" 1
	measure_server "${paths[0]}" --op write --size 1M --depth 8 >/dev/null
	measure_idle "$(times_seconds 12) s after a stream of WRITEs" 12
}
