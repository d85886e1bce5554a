#include "tests/gateway/rig.h"

#include "xprt/base/log.h"
#include "xprt/engine/provider.h"

#include <pthread.h>
#include <unistd.h>

#define MAX_LINES 256

struct rig rig;

static struct loop *gateway_loop;
static struct rpc_server server;
static struct xprt_listener *listeners[2];
static struct gateway_routes *generation;
static struct xprt_listener *upstream_listener;
static union address upstream_address;
static int upstream_port_holder;
static enum xprt_kind client_kind;
static enum xprt_kind upstream_kind;
static struct client_rules rules;
static struct timer tick;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char lines[MAX_LINES][256];
static unsigned int line_count;

static void keep_line(int priority UNUSED, const char *line)
{
	pthread_mutex_lock(&log_lock);
	if (line_count < MAX_LINES)
		snprintf(lines[line_count++], sizeof(lines[0]), "%s", line);
	pthread_mutex_unlock(&log_lock);
}

unsigned int rig_logged(const char *text)
{
	unsigned int count = 0;

	pthread_mutex_lock(&log_lock);
	for (unsigned int i = 0; i < line_count; i++)
		count += strstr(lines[i], text) != NULL;
	pthread_mutex_unlock(&log_lock);
	return count;
}

static void ticked(struct timer *timer UNUSED)
{
}

static void rig_run(void)
{
	timer_start(&tick, 2 * MILLISECOND);
	loop_run_once(rig.loop, true);
}

void rig_run_before(uint64_t deadline)
{
	REQUIRE(clock_now() < deadline);
	rig_run();
}

void rig_run_for(uint64_t time)
{
	for (uint64_t end = clock_now() + time; clock_now() < end;)
		rig_run();
}

static void peer_request(struct xprt_request *request)
{
	struct peer *peer = request->xprt->owner;

	peer->held[peer->received++ % RIG_MAX_HELD] = request;
}

static void peer_closed(struct xprt *xprt, int error UNUSED)
{
	struct peer *peer = xprt->owner;

	peer->closures++;
	if (peer->xprt == xprt)
		peer->xprt = NULL;
}

static const struct xprt_handler peer_handler = { NULL, peer_request, peer_closed };

static bool upstream_accept(struct xprt *xprt, void *arg UNUSED)
{
	xprt->handler = &peer_handler;
	xprt->owner = &rig.upstream;
	rig.upstream.xprt = xprt;
	rig.upstream.connections++;
	return true;
}

static struct xprt_options options_for(enum xprt_kind kind)
{
	return (struct xprt_options){
		.kind = kind,
		.provider = &iwarp_provider,
		.inline_size = 4096,
	};
}

static union address loopback(void)
{
	return (union address){ .v4 = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
}

void rig_upstream_listen(bool listen)
{
	struct xprt_listen_options options = {
		.xprt = options_for(upstream_kind),
		.address = upstream_address,
		.accept = upstream_accept,
	};

	if (upstream_listener)
		xprt_unlisten(upstream_listener);
	upstream_listener = NULL;
	if (listen)
		REQUIRE(!xprt_listen(rig.loop, &options, &upstream_listener));
}

/* So that the port stays ours while the upstream is away. */
static void hold_upstream_port(void)
{
	socklen_t size = sizeof(upstream_address);
	int on = 1;

	upstream_address = loopback();
	upstream_port_holder = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!setsockopt(upstream_port_holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	REQUIRE(!bind(upstream_port_holder, &upstream_address.any, size));
	REQUIRE(!getsockname(upstream_port_holder, &upstream_address.any, &size));
	snprintf(rig.upstream_url, sizeof(rig.upstream_url), "%s://%s",
		 upstream_kind == XPRT_TCP ? "tcp" : "rdma",
		 address_format(&upstream_address).text);
}

static bool gateway_accept(struct xprt *xprt, void *arg UNUSED)
{
	return rpc_server_accept(&server, xprt);
}

static void start_gateway(void)
{
	static const struct rpc_table nothing;

	gateway_loop = loop_create(NULL);
	REQUIRE(gateway_loop && !rpc_server_init(&server, gateway_loop, &nothing));
	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		struct xprt_listen_options options = {
			.xprt = options_for(kind),
			.address = loopback(),
			.accept = gateway_accept,
		};

		REQUIRE(!xprt_listen(gateway_loop, &options, &listeners[kind]));
		rig.listeners[kind] = *xprt_listener_address(listeners[kind]);
	}
	REQUIRE(!loop_start(gateway_loop, "gateway"));

	/*
	 * It is not told of its TCP listener, which lets a test make a loop that no address
	 * shows.
	 */
	rig.gateway = gateway_create(&(struct gateway_options){
		.loops = &gateway_loop,
		.loop_count = 1,
		.xprt = options_for(XPRT_TCP),
		.rdma_address = &rig.listeners[XPRT_RDMA],
	});
	REQUIRE(rig.gateway);
}

struct route_config rig_route(const char *clients)
{
	struct problem problem;

	client_rules_free(&rules);
	REQUIRE(client_rules_parse(&rules, clients, &problem));
	for (unsigned int i = 0; i < rules.count; i++) {
		rules.rules[i].writable = true;
		rules.rules[i].root_squash = false;
	}
	return (struct route_config){
		.name = "test",
		.upstream = rig.upstream_url,
		.programs = { { NFS, ROUTE_ANY_VERSION }, { PRIVATE, ROUTE_ANY_VERSION } },
		.program_count = 2,
		.clients = rules,
	};
}

static void set_table(void *routes)
{
	server.table = gateway_routes_table(routes);
}

void rig_serve(const struct route_config *routes, unsigned int count)
{
	struct gateway_routes *next = gateway_routes_create(rig.gateway, routes, count, NULL, 0);

	REQUIRE(next);
	loop_call(gateway_loop, set_table, next);
	gateway_routes_destroy(generation);
	generation = next;
}

void rig_connect(void)
{
	struct xprt_options options = options_for(client_kind);

	rig.client.xprt = xprt_connect(rig.loop, &rig.listeners[client_kind], &options,
				       &peer_handler, &rig.client);
	rig.client.connections++;
	RIG_UNTIL(rig.client.xprt && rig.client.xprt->connected);
}

void rig_start(enum xprt_kind client, enum xprt_kind upstream)
{
	rig = (struct rig){ .loop = loop_create(NULL) };
	REQUIRE(rig.loop);
	client_kind = client;
	upstream_kind = upstream;
	line_count = 0;
	log_set_sink(keep_line);
	log_set_level(LOG_INFO);
	timer_init(&tick, rig.loop, ticked);
	hold_upstream_port();
	rig_upstream_listen(true);
	start_gateway();

	struct route_config route = rig_route(RIG_ADMIT);

	rig_serve(&route, 1);
	rig_connect();
}

static void copy_stats(void *stats)
{
	*(struct loop_stats *)stats = gateway_loop->stats;
}

struct loop_stats rig_stats(void)
{
	struct loop_stats stats;

	loop_call(gateway_loop, copy_stats, &stats);
	return stats;
}

static void stop_listening(void *arg UNUSED)
{
	xprt_unlisten(listeners[XPRT_TCP]);
	xprt_unlisten(listeners[XPRT_RDMA]);
}

static void drop_held(struct peer *peer)
{
	while (peer->taken < peer->received)
		xprt_drop(rig_take(peer));
}

void rig_stop(void)
{
	/* The client's end alone must bring down all the rest. */
	if (rig.client.xprt)
		xprt_close(rig.client.xprt);
	RIG_UNTIL(!rig.client.xprt && rig.upstream.closures == rig.upstream.connections &&
		  !rig_stats().connections);
	rig_upstream_listen(false);
	close(upstream_port_holder);
	drop_held(&rig.client);
	drop_held(&rig.upstream);

	loop_call(gateway_loop, stop_listening, NULL);
	gateway_routes_destroy(generation);
	generation = NULL;
	gateway_destroy(rig.gateway);
	RIG_UNTIL(!rig_stats().buffer_bytes);
	loop_stop(gateway_loop);
	loop_join(gateway_loop);
	rpc_server_destroy(&server);
	loop_destroy(gateway_loop);
	timer_stop(&tick);
	loop_destroy(rig.loop);
	client_rules_free(&rules);
}

static void make_message(struct draft *draft, struct message *message)
{
	struct span whole = draft_span(draft);
	uint32_t from = 0;

	message->count = 0;
	for (const struct item *item = draft->items; item < draft->items + draft->item_count;
	     item++) {
		message->spans[message->count++] = span_slice(&whole, from, item->offset - from);
		message->spans[message->count] = span_slice(&whole, item->offset, item->len);
		message->spans[message->count++].direct = true;
		from = item->offset + item->len + pad4(item->len);
	}
	if (from < whole.len)
		message->spans[message->count++] = span_slice(&whole, from, whole.len - from);
}

static void exchange_done(struct xprt_call *call, int status)
{
	struct exchange *exchange = container_of(call, struct exchange, call);

	exchange->done = true;
	exchange->status = status;
}

void rig_prepare(struct exchange *exchange, struct draft *draft, uint32_t reply_max, uint32_t sink)
{
	exchange->done = false;
	exchange->call = (struct xprt_call){
		.reply_max = reply_max,
		.sink_count = sink > 0,
		.sinks[0].len = sink,
		.done = exchange_done,
	};
	make_message(draft, &exchange->call.message);
}

void rig_call(struct peer *from, struct exchange *exchange, struct draft *draft, uint32_t reply_max,
	      uint32_t sink)
{
	REQUIRE(from->xprt);
	rig_prepare(exchange, draft, reply_max, sink);
	xprt_call(from->xprt, &exchange->call);
}

struct xprt_request *rig_take(struct peer *peer)
{
	RIG_UNTIL(peer->taken < peer->received);
	return peer->held[peer->taken++ % RIG_MAX_HELD];
}

void rig_reply(struct xprt_request *request, struct draft *draft)
{
	struct message message;

	make_message(draft, &message);
	xprt_reply(request, &message);
}

struct rpc_reply_header rig_outcome(struct exchange *exchange)
{
	struct rpc_reply_header header;

	RIG_UNTIL(exchange->done);
	REQUIRE(!exchange->status);
	rpc_parse_reply(&exchange->call.reply, &header);
	xprt_call_release(&exchange->call);
	return header;
}

void rig_round_trip(uint32_t xid)
{
	static struct draft call;
	static struct draft reply;
	struct exchange exchange;

	start_call(&call, xid, PRIVATE, 1, 1, PLAIN);
	start_reply(&reply, xid);
	rig_call(&rig.client, &exchange, &call, 100, 0);

	struct xprt_request *request = rig_take(&rig.upstream);

	REQUIRE(request->xid == xid);
	rig_reply(request, &reply);
	REQUIRE(rig_outcome(&exchange).status == RPC_SUCCESS);
}
