/* The event threads, each with a loop and an RPC server. */
#include "daemon/daemon.h"

#include "rpc/replay/replay.h"
#include "xprt/base/clock.h"
#include "xprt/base/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRAIN_STEP (5 * MILLISECOND)

/*
 * Served before the start and after SIGTERM: a client sends such a call again when it
 * reconnects.
 */
static const struct rpc_program dropper = { .name = "unserved", .handle_all = rpc_drop };
static const struct rpc_table closed_table = { .fallback = &dropper };

static struct replay_cache *replay;
static unsigned int running;
static atomic_bool draining;

struct visit {
	struct rpc_server *server;
	const struct rpc_table *table;
	bool impatient;
	bool busy;
};

static void set_table(void *arg)
{
	struct visit *visit = arg;

	visit->server->table = draining ? &closed_table : visit->table;
}

void threads_serve(struct daemon *daemon, const struct rpc_table *table)
{
	for (unsigned int i = 0; i < running; i++)
		loop_call(daemon->loops[i], set_table,
			  &(struct visit){ &daemon->servers[i], .table = table });
}

static void close_connections(void *arg)
{
	struct visit *visit = arg;
	struct rpc_server *server = visit->server;

	list_for_each(connection, &server->connections, struct rpc_connection, link)
		if (visit->impatient || xprt_idle(connection->xprt))
			xprt_close(connection->xprt);
	visit->busy |= !list_empty(&server->connections) || server->loop->stats.work_pending;
}

void threads_drain(struct daemon *daemon)
{
	uint64_t deadline = clock_now() + DRAIN_TIME;

	draining = true;
	threads_serve(daemon, &closed_table);
	for (;;) {
		struct visit visit = { .impatient = clock_now() > deadline };

		for (unsigned int i = 0; i < running; i++) {
			visit.server = &daemon->servers[i];
			loop_call(daemon->loops[i], close_connections, &visit);
		}
		if (!visit.busy)
			return;
		usleep(DRAIN_STEP / MICROSECOND);
	}
}

static int start_thread(struct daemon *daemon, unsigned int index)
{
	struct rpc_server *server = &daemon->servers[index];
	struct loop *loop = loop_create(&(struct loop_options){ index, daemon->thread_memory });
	char name[sizeof("event-4294967295")];

	if (!loop)
		return -errno;

	int rc = rpc_server_init(server, loop, &closed_table);

	if (!rc) {
		server->replay = replay;
		snprintf(name, sizeof(name), "event-%u", index);
		rc = loop_start(loop, name);
		if (rc)
			rpc_server_destroy(server);
	}
	if (rc)
		loop_destroy(loop);
	else
		daemon->loops[running++] = loop;
	return rc;
}

static bool start(struct daemon *daemon)
{
	daemon->loops = calloc(daemon->thread_count, sizeof(struct loop *));
	daemon->servers = calloc(daemon->thread_count, sizeof(*daemon->servers));
	replay = replay_cache_create(daemon->config->settings.reply_cache);

	int rc = daemon->loops && daemon->servers && replay ? 0 : -ENOMEM;

	while (!rc && running < daemon->thread_count)
		rc = start_thread(daemon, running);
	if (rc)
		log_error("cannot start %u event threads: %s; lower --threads",
			  daemon->thread_count, strerror(-rc));
	return !rc;
}

static void stop(struct daemon *daemon)
{
	for (unsigned int i = 0; i < running; i++)
		loop_join(daemon->loops[i]);
	for (unsigned int i = 0; i < running; i++) {
		rpc_server_destroy(&daemon->servers[i]);
		loop_destroy(daemon->loops[i]);
	}
	if (replay)
		replay_cache_destroy(replay);
	free(daemon->servers);
	free(daemon->loops);
}

const struct module threads_module = { start, stop };
