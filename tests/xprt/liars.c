#include "tests/xprt/raw_qp.h"
#include "tests/xprt/transport.h"

#include <errno.h>

#define LEN 20000

static struct raw_qp raw;
static struct client client;
static struct echo echo;
static uint8_t filler[LEN + 1];
static struct segment read_chunk; /* of the latest call */

static void start(void)
{
	fixture_start((struct xprt_options){ .kind = XPRT_RDMA });
	raw = (struct raw_qp){ 0 };
	raw_accept(&raw, &client);
	memset(filler, 0x77, sizeof(filler));
}

static void stop(void)
{
	client_close(&client);
	raw_close(&raw);
	fixture_stop();
}

/* Makes a call, and returns the segment of its Write chunk. */
static struct segment call_with(unsigned int flags, uint32_t *xid)
{
	echo_prepare(&echo, &(uint32_t){ LEN }, 1, DIRECT_CALL | DIRECT_REPLY | flags);
	if (flags & OWN_SINKS)
		memset(echo.call.sinks[0].data, 0, LEN);
	REQUIRE(client.xprt);
	xprt_call(client.xprt, &echo.call);

	struct rdma_header header = raw_await(&raw, raw.received);

	REQUIRE(header.write_count == 1 && header.read_count == 1 && !header.has_reply);
	read_chunk = read_entry(&header, 0, &(uint32_t){ 0 });
	*xid = header.xid;
	return chunk_segment(&header.writes[0], 0);
}

static struct segment call(uint32_t *xid)
{
	return call_with(OWN_SINKS, xid);
}

static void reply(uint32_t xid, uint32_t inner_xid, enum rdma_procedure procedure,
		  struct segment written)
{
	struct words message = { 0 };

	WORDS(&message, xid, 1, 0, procedure, 0, 1, 1);
	words_add_segment(&message, written);
	WORDS(&message, 0, 0, inner_xid, 1, 1, LEN);
	raw_send(&raw, &message);
}

static int outcome(void)
{
	RUN_UNTIL(echo.done);
	echo_finish(&echo);
	return echo.status;
}

void fails_only_the_call_that_was_lied_to(void)
{
	uint32_t xid;

	start();
	for (int lie = 0; lie <= 4; lie++) {
		struct segment chunk = call(&xid);

		chunk.length += lie == 0;
		chunk.handle += lie == 1;
		reply(xid, xid + (lie == 2), lie == 3 ? RDMA_NOMSG : RDMA_MSG, chunk);
		CU_ASSERT_EQUAL(outcome(), lie < 4 ? -EBADMSG : 0);
		/* It granted no credit at all. */
		CU_ASSERT_EQUAL(client.xprt->call_credits, 1);
	}
	stop();
}

/* The second call gets the buffer that the first one filled. */
void clears_room_that_may_go_unwritten(void)
{
	start();
	client.xprt->clears_room = true;
	for (int honest = 1; honest >= 0; honest--) {
		uint32_t xid;
		struct segment chunk = call_with(0, &xid);

		if (honest)
			raw_write(&raw, chunk, filler);
		reply(xid, xid, RDMA_MSG, chunk);
		RUN_UNTIL(echo.done);
		REQUIRE(!echo.status && echo.call.placed[0].len == LEN);
		CU_ASSERT_EQUAL(memchr(echo.call.placed[0].data, 0x77, LEN) != NULL, honest);
		echo_finish(&echo);
	}
	stop();
}

/* Only the built-in provider sees Writes arrive. */
void takes_room_when_the_first_write_comes(void)
{
	uint32_t xid;

	start();
	for (int honest = 0; honest <= 1 && fixture.options.provider->software; honest++) {
		struct segment chunk = call_with(0, &xid);

		CU_ASSERT(fixture.loop->stats.buffer_bytes < LEN);
		if (honest)
			raw_write(&raw, chunk, filler);
		reply(xid, xid, RDMA_MSG, chunk);
		RUN_UNTIL(echo.done);
		CU_ASSERT_EQUAL(echo.status, honest ? 0 : -EBADMSG);
		CU_ASSERT(!honest || !memcmp(echo.call.placed[0].data, filler, LEN));
		echo_finish(&echo);
	}

	/* The connection ends with room taken and no reply. The Read shows that the Write is in. */
	raw_write(&raw, call_with(0, &xid), filler);
	raw_read(&raw, read_chunk);
	RUN_UNTIL(raw.reads_done);
	client_close(&client);
	CU_ASSERT_EQUAL(outcome(), -ECONNRESET);
	stop();
}

void ignores_unknown_xids_and_garbage(void)
{
	struct words garbage = { 0 };
	struct words error = { 0 };
	uint32_t xid;

	start();

	struct segment chunk = call(&xid);

	reply(xid + 1000, xid + 1000, RDMA_MSG, chunk);
	WORDS(&garbage, xid, 1, 1, RDMA_MSG, 0, 1, 99999);
	raw_send(&raw, &garbage);
	WORDS(&error, xid, 1, 1, RDMA_ERROR, RDMA_ERR_VERS, 2, 2);
	raw_send(&raw, &error);
	CU_ASSERT_EQUAL(outcome(), -EPROTONOSUPPORT);
	stop();
}

void stops_writes_outside_a_chunk(void)
{
	uint32_t xid;

	start();

	struct segment chunk = call(&xid);

	chunk.length++;
	raw_write(&raw, chunk, filler);
	CU_ASSERT_EQUAL(outcome(), -ECONNRESET);
	stop();
}

void stops_writes_after_the_reply(void)
{
	uint32_t xid;

	start();

	struct segment chunk = call(&xid);

	reply(xid, xid, RDMA_MSG, chunk);
	RUN_UNTIL(echo.done);
	raw_write(&raw, chunk, filler);
	RUN_UNTIL(!client.xprt || raw.gone);
	CU_ASSERT_PTR_NULL(memchr(echo.call.sinks[0].data, 0x77, LEN));
	CU_ASSERT_EQUAL(outcome(), 0);
	stop();
}

void stops_writes_to_a_read_chunk(void)
{
	uint32_t xid;

	start();
	call(&xid);

	uint8_t *item = memset(echo.call.message.spans[1].data, 0, LEN);

	raw_write(&raw, read_chunk, filler);
	RUN_UNTIL(echo.done);
	CU_ASSERT_PTR_NULL(memchr(item, 0x77, LEN));
	CU_ASSERT_EQUAL(outcome(), -ECONNRESET);
	stop();
}

void stops_reads_of_what_was_not_offered(void)
{
	enum {
		PAST_THE_END,
		OF_THE_WRITE_CHUNK,
		AFTER_THE_REPLY
	};
	uint32_t xid;

	for (int lie = PAST_THE_END; lie <= AFTER_THE_REPLY; lie++) {
		start();

		struct segment write_chunk = call(&xid);

		raw_read(&raw, read_chunk);
		RUN_UNTIL(raw.reads_done == 1);
		if (lie == AFTER_THE_REPLY) {
			reply(xid, xid, RDMA_MSG, write_chunk);
			RUN_UNTIL(echo.done);
		}
		read_chunk.offset += lie == PAST_THE_END;
		raw_read(&raw, lie == OF_THE_WRITE_CHUNK ? write_chunk : read_chunk);
		RUN_UNTIL(raw.gone || raw.reads_done > 1);
		CU_ASSERT_EQUAL(raw.reads_done, 1);
		CU_ASSERT_EQUAL(outcome(), lie == AFTER_THE_REPLY ? 0 : -ECONNRESET);
		stop();
	}
}
