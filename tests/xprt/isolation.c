/* What a server can do with keys that are not those of the call it answers. */
#include "tests/xprt/raw_qp.h"

#include <errno.h>

#define LEN 20000
#define FILLER 0x77

struct pair {
	struct raw_qp server;
	struct client client;
};

struct offer {
	struct echo echo;
	uint32_t xid;
	struct segment chunk;
};

static void pair_open(struct pair *pair, uint16_t port)
{
	*pair = (struct pair){ .server.port = port };
	raw_accept(&pair->server, &pair->client);
}

static void pair_close(struct pair *pair)
{
	client_close(&pair->client);
	raw_close(&pair->server);
}

/* Makes a call that has one Write chunk. */
static void offer(struct pair *pair, struct offer *offer)
{
	echo_prepare(&offer->echo, &(uint32_t){ LEN }, 1, DIRECT_REPLY | OWN_SINKS);
	memset(offer->echo.call.sinks[0].data, 0, LEN);
	REQUIRE(pair->client.xprt);
	xprt_call(pair->client.xprt, &offer->echo.call);

	struct rdma_header header = raw_await(&pair->server, pair->server.received);

	REQUIRE(header.write_count == 1);
	offer->xid = header.xid;
	offer->chunk = chunk_segment(&header.writes[0], 0);
}

/* Answers @xid with no data and a grant of two, and invalidates @key unless that is 0. */
static void reply(struct pair *pair, uint32_t xid, uint32_t key)
{
	struct wr *wr =
		wr_create(&pair->server.qp, key ? WR_SEND_INVALIDATE : WR_SEND, wr_forget, NULL);
	struct buf *buf = buf_alloc(fixture.loop, KIB);
	struct words message = { 0 };

	REQUIRE(wr && buf);
	WORDS(&message, xid, 1, 2, RDMA_MSG, 0, 0, 0, xid, 1, 1, 0);
	memcpy(buf->data, message.bytes, message.len);
	wr_add_span(wr, &(struct span){ buf->data, buf, (uint32_t)message.len, false });
	buf_put(buf);
	wr->rkey = key;
	wr_post(wr);
}

static int outcome(struct offer *offer)
{
	RUN_UNTIL(offer->echo.done);
	echo_finish(&offer->echo);
	return offer->echo.status;
}

/* Closes both. */
static void try_to_write_across(struct pair *honest, struct pair *other)
{
	static struct offer lent, own;
	static uint8_t filler[LEN];

	offer(honest, &lent);
	offer(other, &own);
	memset(filler, FILLER, LEN);
	raw_write(&other->server, lent.chunk, filler);
	reply(other, own.xid, 0);
	RUN_UNTIL(own.echo.done);
	CU_ASSERT_PTR_NULL(memchr(lent.echo.call.sinks[0].data, FILLER, LEN));
	echo_finish(&own.echo);

	reply(honest, lent.xid, 0);
	CU_ASSERT_EQUAL(outcome(&lent), 0);
	pair_close(honest);
	pair_close(other);
}

static void a_key_is_no_use_to_a_server_that_had_the_port_before(void)
{
	static struct pair honest, former;

	fixture_start((struct xprt_options){ .kind = XPRT_RDMA });
	pair_open(&former, 0);
	pair_open(&honest, former.server.port);
	try_to_write_across(&honest, &former);
	fixture_stop();
}

static void one_server_means_one_port(void)
{
	static struct pair honest, other;

	fixture_start((struct xprt_options){ .kind = XPRT_RDMA, .one_server = true });
	pair_open(&honest, 0);
	pair_open(&other, 0);
	while (other.server.port == honest.server.port) {
		pair_close(&other);
		pair_open(&other, 0);
	}
	try_to_write_across(&honest, &other);
	fixture_stop();
}

static void a_reply_invalidates_only_its_own_keys(void)
{
	static struct pair pair;
	static struct offer first, second;

	fixture_start((struct xprt_options){ .kind = XPRT_RDMA });
	pair_open(&pair, 0);
	if (pair.client.xprt->remote_invalidation) {
		offer(&pair, &first);
		reply(&pair, first.xid, first.chunk.handle);
		CU_ASSERT_EQUAL(outcome(&first), 0);

		offer(&pair, &first);
		offer(&pair, &second);
		reply(&pair, first.xid, second.chunk.handle);
		REQUIRE(outcome(&first) == -ECONNRESET);
		CU_ASSERT_EQUAL(outcome(&second), -ECONNRESET);
		CU_ASSERT_EQUAL(pair.client.error, -EPROTO);
	} else {
		CU_ASSERT_FALSE(pair.server.qp.device->invalidatable);
	}
	pair_close(&pair);
	fixture_stop();
}

CU_TestInfo cases[] = {
	CASE(a_key_is_no_use_to_a_server_that_had_the_port_before),
	CASE(one_server_means_one_port),
	CASE(a_reply_invalidates_only_its_own_keys),
	CU_TEST_INFO_NULL,
};
