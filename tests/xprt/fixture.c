#include "tests/xprt/fixture.h"

#include "xprt/base/log.h"
#include "xprt/connection.h"
#include "xprt/engine/provider.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>

#define GUARD_BYTE 0xa5

struct fixture fixture;
static struct timer heartbeat;

static void answer(struct xprt_request *request)
{
	struct cursor in = { request->call.data, request->call.len };
	struct message reply = { 0 };
	const uint8_t *prefix = cursor_take(&in, ECHO_PREFIX);
	uint32_t sent = 0;
	const uint8_t *item;
	uint32_t len;

	store_be32(request->call.data + 4, RPC_TYPE_REPLY);
	while (prefix && load_be32(prefix + 8) && reply.count + 3 <= MESSAGE_MAX_SPANS &&
	       (item = cursor_opaque(&in, UINT32_MAX, &len))) {
		uint32_t at = (uint32_t)(item - request->call.data);

		reply.spans[reply.count++] = span_slice(&request->call, sent, at - sent);
		reply.spans[reply.count] = span_slice(&request->call, at, len);
		reply.spans[reply.count++].direct = true;
		sent = at + len + pad4(len);
	}
	reply.spans[reply.count++] = span_slice(&request->call, sent, request->call.len - sent);
	fixture.served++;
	xprt_reply(request, &reply);
}

static void serve(struct xprt_request *request)
{
	if (fixture.holding)
		fixture.held[fixture.held_count++] = request;
	else
		answer(request);
}

void fixture_release_held(void)
{
	fixture.holding = false;
	while (fixture.held_count)
		answer(fixture.held[--fixture.held_count]);
}

static void server_closed(struct xprt *xprt, int error)
{
	fixture.server_error = error;
	if (fixture.accepted == xprt)
		fixture.accepted = NULL;
}

static bool admit(struct xprt *xprt, void *arg UNUSED)
{
	static const struct xprt_handler handler = { .request = serve, .closed = server_closed };

	xprt->handler = &handler;
	fixture.accepted = xprt;
	return true;
}

static unsigned int count_descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	unsigned int count = 0;

	REQUIRE(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

static void print_line(int priority UNUSED, const char *line)
{
	printf("log: %s\n", line);
}

static void beat(struct timer *timer)
{
	timer_start(timer, 5 * MILLISECOND);
}

void fixture_start(struct xprt_options options)
{
	const char *provider = getenv("PROVIDER");
	const char *host = getenv("ADDRESS");
	struct xprt_listen_options listen = { .limit = &fixture.limit, .accept = admit };

	signal(SIGPIPE, SIG_IGN);
	log_set_sink(print_line);
	log_set_level(getenv("DEBUG") ? LOG_DEBUG : LOG_ERR);
	options.provider = provider_choose(provider ? provider : "iwarp", NULL, 0);
	REQUIRE(options.provider);
	fixture = (struct fixture){ .options = options, .limit.max_connections = UINT32_MAX };
	fixture.loop = loop_create(NULL);
	REQUIRE(fixture.loop);
	timer_init(&heartbeat, fixture.loop, beat);
	beat(&heartbeat);
	listen.xprt = options;
	REQUIRE(address_resolve(host ? host : "127.0.0.1", 0, &listen.address, 1) == 1);
	REQUIRE(!xprt_listen(fixture.loop, &listen, &fixture.listener));
	fixture.address = *xprt_listener_address(fixture.listener);
	fixture.descriptors = count_descriptors();
}

void fixture_step(void)
{
	loop_run_once(fixture.loop, true);
}

void fixture_stop(void)
{
	const struct loop_stats *stats = &fixture.loop->stats;

	fixture_release_held();
	/* A device need not notice soon that its peer has gone. */
	if (fixture.accepted)
		xprt_close(fixture.accepted);
	RUN_UNTIL(!stats->connections && !fixture.limit.connections);
#define CHECK_ZERO(name, meaning) CU_ASSERT_EQUAL(stats->name, 0);
	LOOP_GAUGES(CHECK_ZERO)
	buf_pool_trim(fixture.loop->buffers);
	CU_ASSERT(count_descriptors() <= fixture.descriptors);
	xprt_unlisten(fixture.listener);
	timer_stop(&heartbeat);
	loop_destroy(fixture.loop);
}

static void client_closed(struct xprt *xprt, int error)
{
	*(struct client *)xprt->owner = (struct client){ NULL, error };
}

void client_open(struct client *client, const union address *address,
		 const struct xprt_options *options)
{
	static const struct xprt_handler handler = { .request = serve, .closed = client_closed };
	struct xprt_options own = *options;

	own.provider = fixture.options.provider;
	*client = (struct client){ xprt_connect(fixture.loop, address, &own, &handler, client), 0 };
	REQUIRE(client->xprt);
}

void client_close(struct client *client)
{
	if (client->xprt)
		xprt_close(client->xprt);
	RUN_UNTIL(!client->xprt);
}

static void echo_done(struct xprt_call *call, int status)
{
	struct echo *echo = container_of(call, struct echo, call);

	CU_ASSERT_FALSE(echo->done);
	echo->done = true;
	echo->status = status;
}

static void add_sink(struct xprt_call *call, uint32_t len, bool own)
{
	struct span *sink = &call->sinks[call->sink_count++];

	*sink = (struct span){ .data = own ? malloc(len + 1) : NULL, .len = len };
	if (sink->data)
		sink->data[len] = GUARD_BYTE;
	call->reply_max -= len + pad4(len);
}

void echo_prepare(struct echo *echo, const uint32_t *lengths, unsigned int count,
		  unsigned int flags)
{
	static uint32_t xid;
	struct message *message = &echo->call.message;

	*echo = (struct echo){ .call.done = echo_done, .size = ECHO_PREFIX };
	for (unsigned int i = 0; i < count; i++)
		echo->size += 4 + lengths[i] + pad4(lengths[i]);
	echo->bytes = calloc(1, echo->size);
	REQUIRE(echo->bytes);
	echo->call.reply_max = (uint32_t)echo->size;

	uint8_t *start = echo->bytes;
	uint8_t *p = store_be32(store_be32(store_be32(start, ++xid), RPC_TYPE_CALL),
				flags & DIRECT_REPLY);

	for (unsigned int i = 0; i < count; i++) {
		uint8_t *item = store_be32(p, lengths[i]);

		suite_random_bytes(item, lengths[i]);
		p = item + lengths[i] + pad4(lengths[i]);
		if (flags & DIRECT_CALL) {
			message->spans[message->count++] =
				(struct span){ start, NULL, item - start, false };
			message->spans[message->count++] =
				(struct span){ item, NULL, lengths[i], true };
			start = p;
		}
		if (flags & DIRECT_REPLY)
			add_sink(&echo->call, lengths[i], flags & OWN_SINKS);
	}
	if (p > start)
		message->spans[message->count++] = (struct span){ start, NULL, p - start, false };
}

static bool same_next(struct cursor *got, struct cursor *sent, size_t len)
{
	const uint8_t *a = cursor_take(got, len);
	const uint8_t *b = cursor_take(sent, len);

	return a && b && !memcmp(a, b, len);
}

static bool reply_is_right(const struct echo *echo)
{
	const struct xprt_call *call = &echo->call;
	struct cursor got = { call->reply.data, call->reply.len };
	struct cursor sent = { echo->bytes + ECHO_PREFIX, echo->size - ECHO_PREFIX };

	if (!cursor_take(&got, ECHO_PREFIX) || memcmp(call->reply.data, echo->bytes, 4) != 0)
		return false;
	for (unsigned int i = 0; i < call->placed_count; i++) {
		struct cursor placed = { call->placed[i].data, call->placed[i].len };
		uint32_t len = load_be32(sent.at);

		if (!same_next(&got, &sent, 4) || placed.left != len ||
		    !same_next(&placed, &sent, len))
			return false;
		cursor_take(&sent, pad4(len));
	}
	return got.left == sent.left && same_next(&got, &sent, sent.left);
}

bool echo_finish(struct echo *echo)
{
	bool right = echo->done && !echo->status && reply_is_right(echo);

	xprt_call_release(&echo->call);
	for (const struct span *sink = echo->call.sinks;
	     sink < echo->call.sinks + echo->call.sink_count; sink++) {
		CU_ASSERT(!sink->data || sink->data[sink->len] == GUARD_BYTE);
		free(sink->data);
	}
	free(echo->bytes);
	return right;
}

bool echo_round_trip(struct xprt *xprt, const uint32_t *lengths, unsigned int count,
		     unsigned int flags)
{
	static struct echo echo;

	REQUIRE(xprt);
	echo_prepare(&echo, lengths, count, flags);
	xprt_call(xprt, &echo.call);
	RUN_UNTIL(echo.done);
	return echo_finish(&echo);
}
