#include "daemon/gateway/dial.h"

#include "daemon/gateway/proxy.h"
#include "rpc/url.h"

#include <errno.h>
#include <isa-l/crc.h>

#define RETRY_FIRST (100 * MILLISECOND)
#define RETRY_MAX (3 * SECOND)
#define LOOKUP_TIMEOUT (5 * SECOND)

/* Within what Linux's own clients use, and with room above for the neighbours that come next. */
#define PRIVILEGED_FIRST 665
#define PRIVILEGED_COUNT 350
#define ORDINARY_FIRST 32768
#define ORDINARY_COUNT 28000

/* Each address is tried at once; whole rounds back off, spread out so that clients do not herd. */
static void try_again(struct dial *dial, int error)
{
	struct upstream *upstream = dial->to.upstream;
	unsigned int rounds = ++dial->attempts / upstream->address_count;
	uint64_t delay = 0;

	if (dial->attempts % upstream->address_count == 0) {
		upstream_failed(upstream, &dial->address, error);
		delay = MIN(RETRY_FIRST << MIN(rounds - 1, 16), RETRY_MAX);
		delay -= dial->client->loop->now % (delay / 4);
	}
	timer_start(&dial->retry, delay);
}

static void connected(struct xprt *xprt)
{
	struct dial *dial = xprt->owner;

	if (!dial->cancelled)
		dial->done(dial, xprt);
}

static void not_connected(struct xprt *xprt, int error)
{
	struct dial *dial = xprt->owner;

	dial->xprt = NULL;
	if (dial->cancelled)
		dial->done(dial, NULL);
	else
		try_again(dial, error);
}

/*
 * A reply cache knows a TCP client by address and port. So that it still knows this one after a
 * cut or a restart, the port follows from what the client keeps: over RDMA, not its own port.
 */
static uint16_t source_port(const struct dial *dial)
{
	const struct xprt *client = dial->client;
	struct address_text name = client->kind == XPRT_TCP ? address_format(&client->peer)
							    : address_format_host(&client->peer);
	uint32_t hash = crc32_ieee(dial->to.version, (uint8_t *)name.text, strlen(name.text));

	return client->privileged ? PRIVILEGED_FIRST + hash % PRIVILEGED_COUNT
				  : ORDINARY_FIRST + hash % ORDINARY_COUNT;
}

static void connect_to(struct dial *dial, enum xprt_kind kind)
{
	static const struct xprt_handler handler = { connected, NULL, not_connected };
	const struct upstream *upstream = dial->to.upstream;
	struct xprt_options options = upstream->gateway->xprt;
	uint8_t preamble[PROXY_HEADER_MAX];

	options.kind = kind;
	options.one_server = true;
	options.source_port = source_port(dial);
	options.privileged_port = dial->client->privileged;
	if (upstream->proxy_protocol) {
		options.preamble = preamble;
		options.preamble_len = proxy_header(dial->client, preamble);
	}
	dial->xprt = xprt_connect(dial->client->loop, &dial->address, &options, &handler, dial);
	if (!dial->xprt)
		try_again(dial, -ENOMEM);
}

static void looked_up(struct rpcbind_lookup *lookup, int port)
{
	struct dial *dial = container_of(lookup, struct dial, lookup);

	dial->looking_up = false;
	if (dial->cancelled) {
		dial->done(dial, NULL);
		return;
	}
	/* A server that does without rpcbind has its companions on NFS's port, or says so there. */
	if (port == -ENOENT || port == -ECONNREFUSED)
		port = dial->to.upstream->kind == XPRT_TCP ? address_port(&dial->address)
							   : NFS_TCP_PORT;
	if (port < 0) {
		address_set_port(&dial->address, RPCBIND_PORT);
		try_again(dial, port);
		return;
	}
	address_set_port(&dial->address, port);
	connect_to(dial, XPRT_TCP);
}

static void attempt(struct dial *dial)
{
	const struct upstream *upstream = dial->to.upstream;

	dial->address = upstream->addresses[dial->attempts % upstream->address_count];
	if (!dial->to.companion) {
		connect_to(dial, upstream->kind);
		return;
	}
	dial->lookup = (struct rpcbind_lookup){
		.host = dial->address,
		.program = dial->to.companion,
		.version = dial->to.version,
		.timeout = LOOKUP_TIMEOUT,
		.done = looked_up,
	};
	address_set_port(&dial->lookup.host, RPCBIND_PORT);
	dial->looking_up = !rpcbind_lookup_start(dial->client->loop, &dial->lookup);
	if (!dial->looking_up)
		try_again(dial, -ENOMEM);
}

static void retry_due(struct timer *timer)
{
	struct dial *dial = container_of(timer, struct dial, retry);

	if (dial->cancelled)
		dial->done(dial, NULL);
	else
		attempt(dial);
}

void dial_start(struct dial *dial)
{
	timer_init(&dial->retry, dial->client->loop, retry_due);
	dial->xprt = NULL;
	dial->attempts = 0;
	dial->looking_up = false;
	dial->cancelled = false;
	attempt(dial);
}

void dial_cancel(struct dial *dial)
{
	if (dial->cancelled)
		return;
	dial->cancelled = true;
	if (dial->xprt)
		xprt_close(dial->xprt);
	else if (dial->looking_up)
		rpcbind_lookup_cancel(&dial->lookup);
	else
		timer_start(&dial->retry, 0);
}
