#include "daemon/cli/bench/bench.h"
#include "daemon/cli/mount.h"

#include <sys/resource.h>
#include <time.h>

#define MAX_CONNECTIONS 10000
#define MAX_SLOTS 65536
#define MAX_BYTES_IN_FLIGHT (4096 * (uint64_t)MIB)
#define MAX_FILES 1000000
#define MAX_FILE_SIZE ((uint64_t)1 << 40)
#define DEFAULT_DATA (64 * MIB)
#define DEFAULT_DURATION (3 * SECOND)

static struct bench bench;
static struct load load = { .connections = 1, .depth = 16 };
static const char *operation_name, *version = "3", *v4_path, *before, *after;
static uint64_t file_size, server_pid;
static bool once;

static const struct flag flags[] = {
	{ "op", "NAME", "null, getattr, lookup, read, write, create or readdirplus",
	  .text = &operation_name },
	{ "size", "BYTES", "of a read or write (4K), or of a listing's reply (64K)",
	  .number = &bench.size, .min = 1, .max = MESSAGE_MAX_PAYLOAD },
	{ "depth", "N", "operations in flight on each connection (16)", .number = &load.depth,
	  .min = 1, .max = XPRT_MAX_CREDITS },
	{ "connections", "N", "how many to make (1)", .number = &load.connections, .min = 1,
	  .max = MAX_CONNECTIONS },
	{ "files", "N", "how many to make (as few as will do)", .number = &bench.file_count,
	  .min = 1, .max = MAX_FILES },
	{ "file-size", "BYTES", "of each (64M among them all)", .number = &file_size, .min = 1,
	  .max = MAX_FILE_SIZE },
	{ "time", "SECONDS", "stop after this long (3)", .time = &load.duration, .min = MILLISECOND,
	  .max = 86400 * SECOND },
	{ "count", "N", "stop after this many operations", .number = &load.count, .min = 1,
	  .max = UINT64_MAX },
	{ "once", NULL, "stop when each block or file has had its turn", .on = &once },
	{ "random", NULL, "take blocks and files in a random order", .on = &bench.random },
	{ "stable", NULL, "have each write reach the disk", .on = &bench.stable },
	{ "uids", "N", "call as this many users in turn, from uid 1000", .number = &load.uids,
	  .min = 1, .max = 60000 },
	{ "pause", "SECONDS", "rest after each operation", .time = &load.pause, .max = SECOND },
	{ "spot-check", NULL, "check 8 of each 512 bytes read, not all", .on = &bench.spot_check },
	{ "nfs-version", "V", "3, or 4.1 for read and write", .text = &version },
	{ "v4-path", "PATH", "the URL's path as NFSv4 has it, if that differs", .text = &v4_path },
	{ "before", "COMMAND", "run this when the files are ready", .text = &before },
	{ "after", "COMMAND", "run this before they are removed", .text = &after },
	{ "server-pid", "PID", "report the CPU time of this local process", .number = &server_pid,
	  .min = 1, .max = INT32_MAX },
	MOUNT_PORT_FLAG,
	{ 0 },
};

static bool uses_sessions(void)
{
	return !strcmp(version, "4.1");
}

static const struct operation *choose_operation(void)
{
	const struct operation *operation = uses_sessions() ? session_operations : bench_operations;

	if (!operation_name)
		operation_name = uses_sessions() ? "read" : *bench.url.path ? "getattr" : "null";
	if (!uses_sessions() && strcmp(version, "3") != 0) {
		fail("--nfs-version takes 3 or 4.1, not '%s'", version);
		return NULL;
	}
	for (; operation->name; operation++)
		if (!strcmp(operation->name, operation_name))
			return operation;
	fail("NFSv%s has no operation '%s' here; see 'rpcrdma bench --help'", version,
	     operation_name);
	return NULL;
}

static bool complete_settings(const struct operation *operation)
{
	uint64_t slots = load.connections * load.depth;
	enum needs needs = operation->needs;

	if (!bench.size)
		bench.size = strcmp(operation->name, "readdirplus") ? 4 * KIB : 64 * KIB;
	if (slots > MAX_SLOTS || slots * bench.size > MAX_BYTES_IN_FLIGHT)
		return fail("at most %d operations and 4 GiB can be in flight; lower --depth, "
			    "--connections or --size",
			    MAX_SLOTS);
	if (needs == NEEDS_NOTHING || needs == NEEDS_NAMES)
		bench.file_count = 0;
	else if (!bench.file_count && needs != NEEDS_OBJECT)
		bench.file_count = 1;
	bench.file_blocks = 1;
	if (needs == NEEDS_DATA)
		bench.file_blocks = MAX(
			(file_size ? file_size : DEFAULT_DATA / bench.file_count) / bench.size, 1);
	bench.shared = load.uids;
	if (once)
		load.count = MAX(bench.file_count, 1) * bench.file_blocks;
	if (!load.count && !load.duration)
		load.duration = DEFAULT_DURATION;
	if (!load.count)
		load.count = UINT64_MAX;
	return true;
}

static bool connect_all(struct remote *model)
{
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	descriptors.rlim_cur = descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &descriptors);
	if (!model->options.xprt.credits && load.depth > XPRT_DEFAULT_CREDITS)
		model->options.xprt.credits = load.depth;
	for (uint64_t i = 0; i < load.connections; i++) {
		struct remote *remote = &bench.connections[i].remote;

		*remote = *model;
		/* The reply also brings the connection its credits. */
		if (!remote_open(remote) || !remote_call(remote, &nfs_null, NULL, 0, NULL))
			return false;
	}
	return true;
}

static bool run_hook(const char *command)
{
	/* NOLINTNEXTLINE(cert-env33-c): the user gave it for a shell. */
	return !command || !system(command) || fail("this command failed: %s", command);
}

static bool read_cpu_time(pid_t pid, uint64_t *time)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
		return fail("there is no process %d", pid);
	*time = used.tv_sec * SECOND + used.tv_nsec;
	return true;
}

static bool read_cpu_times(struct cpu_times *cpu)
{
	return read_cpu_time(0, &cpu->client) &&
	       (!server_pid || read_cpu_time(server_pid, &cpu->server));
}

static bool measure(const struct operation *operation)
{
	struct cpu_times start = { 0 }, end = { 0 };

	if (!run_hook(before) || !read_cpu_times(&start) ||
	    !bench_drive(&bench, operation, &load, false) || !read_cpu_times(&end) ||
	    !run_hook(after))
		return false;
	end.client -= start.client;
	end.server -= start.server;
	bench_report(&bench, &end);
	return true;
}

static bool set_up_and_measure(const struct operation *operation)
{
	events_catch_signals();

	bool ok = files_make(&bench, operation) &&
		  (!uses_sessions() ||
		   sessions_open(&bench, &load, v4_path ? v4_path : bench.url.path)) &&
		  measure(operation);

	sessions_close(&bench, &load);
	return files_remove(&bench) && ok;
}

static int run(char **operands)
{
	struct remote model;

	if (!remote_init(&model, &bench.url, operands[0], REMOTE_TIMEOUT))
		return EXIT_FAILURE;

	const struct operation *operation = choose_operation();

	if (!operation || !complete_settings(operation))
		return EXIT_USAGE;
	bench.connections = calloc(load.connections, sizeof(*bench.connections));
	bench.slots =
		calloc(MAX(load.connections * load.depth, BENCH_SETUP_DEPTH), sizeof(*bench.slots));

	bool ok = bench.connections && bench.slots
			  ? connect_all(&model) && set_up_and_measure(operation)
			  : fail("out of memory");

	for (uint64_t i = 0; bench.connections && i < load.connections; i++)
		remote_close(&bench.connections[i].remote);
	free(bench.connections);
	free(bench.slots);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command bench_command = {
	.name = "bench",
	.operands = "URL",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Measure an NFS server, with files that it makes and removes",
	.examples = "  rpcrdma bench rdma://server\n"
		    "  rpcrdma bench --op read --size 1M --depth 8 rdma://server/srv/scratch\n"
		    "  rpcrdma bench --op write --random --files 100 --connections 4 "
		    "tcp://server/srv/scratch\n",
	.flags = { flags, remote_flags },
	.run = run,
};
