/* What goes in at one side of the gateway comes out at the other, on every mix of transports. */
#include "tests/gateway/rig.h"

#include <errno.h>

static struct draft call;
static struct draft reply;

static void on_every_mix(void (*test)(void))
{
	for (enum xprt_kind client = XPRT_TCP; client <= XPRT_RDMA; client++) {
		for (enum xprt_kind upstream = XPRT_TCP; upstream <= XPRT_RDMA; upstream++) {
			rig_start(client, upstream);
			rig_round_trip(1);
			test();
			rig_stop();
		}
	}
}

static unsigned int rdma_sides(void)
{
	return (rig.client.xprt->kind == XPRT_RDMA) + (rig.upstream.xprt->kind == XPRT_RDMA);
}

static void expect_reply(const struct xprt_call *done)
{
	struct message message = { 1, { done->reply } };

	if (done->placed_count && done->placed[0].len) {
		uint32_t offset = reply.items[0].offset;

		REQUIRE(done->reply.len >= offset);
		message.count = 3;
		message.spans[0].len = offset;
		message.spans[1] = done->placed[0];
		message.spans[1].direct = true;
		message.spans[2] = span_slice(&done->reply, offset, done->reply.len - offset);
	}
	REQUIRE(draft_equals(&reply, &message));
}

/* Sends `call` from @from, and `reply` from @to. */
static void cross(struct peer *from, struct peer *to, uint32_t reply_max, uint32_t sink)
{
	struct exchange exchange;

	rig_call(from, &exchange, &call, reply_max, sink);

	struct xprt_request *request = rig_take(to);

	REQUIRE(draft_equals(&call, &(struct message){ 1, { request->call } }));
	rig_reply(request, &reply);
	RIG_UNTIL(exchange.done);
	REQUIRE(!exchange.status);
	expect_reply(&exchange.call);
	xprt_call_release(&exchange.call);
}

static void write_then_getattr(uint32_t len, enum security security)
{
	start_compound(&call, len, 3, security);
	put_putfh(&call);
	put_write(&call, len);
	put(&call, OP_GETATTR, 1, 0x18);
	start_compound_reply(&reply, len, 0);
	cross(&rig.client, &rig.upstream, 500, 0);
}

static void read_of(uint32_t len, enum security security)
{
	start_compound(&call, len, 3, security);
	put_putfh(&call);
	put_read(&call, len);
	put(&call, OP_GETATTR, 1, 0x10);
	start_compound_reply(&reply, len, 3);
	put(&reply, OP_PUTFH, 0);
	put_read_result(&reply, len);
	put(&reply, OP_GETATTR, 0, 1, 0x10, 8, 0, len);
	cross(&rig.client, &rig.upstream, 500, len);
}

static void check_direct_placement(void)
{
	for (enum security security = PLAIN; security <= KRB5; security++) {
		write_then_getattr(8193, security);
		read_of(8193, security);
	}

	struct loop_stats stats = rig_stats();

	CU_ASSERT_EQUAL(stats.read_chunks, 2 * rdma_sides());
	CU_ASSERT_EQUAL(stats.write_chunks, 2 * rdma_sides());
	CU_ASSERT_EQUAL(stats.long_calls, 0);
}

static void inline_bytes_after_a_chunk_survive(void)
{
	on_every_mix(check_direct_placement);
}

static void check_sizes(void)
{
	static const uint32_t sizes[] = { 0, 1, 2, 3, 65537, MIB - 1, MIB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		write_then_getattr(sizes[i], PLAIN);
		read_of(sizes[i], PLAIN);
	}
	for (uint32_t len = 3400; len < 4300; len += 7) {
		write_then_getattr(len, PLAIN);
		read_of(len, PLAIN);
	}
}

static void odd_sizes_and_the_inline_threshold(void)
{
	on_every_mix(check_sizes);
}

/* The client moves it whole, and so must we. */
static void cross_long(void)
{
	struct loop_stats before = rig_stats();

	call.item_count = 0;
	reply.item_count = 0;
	cross(&rig.client, &rig.upstream, reply.len, 0);

	struct loop_stats after = rig_stats();

	CU_ASSERT_EQUAL(after.long_calls - before.long_calls, rdma_sides());
	CU_ASSERT_EQUAL(after.long_replies - before.long_replies, rdma_sides());
}

static void check_long_messages(void)
{
	start_call(&call, 2, PRIVATE, 9, 77, PLAIN);
	put_opaque(&call, MIB);
	start_reply(&reply, 2);
	put_opaque(&reply, MIB);
	cross_long();

	start_compound(&call, 3, 2, PLAIN);
	put_putfh(&call);
	put(&call, 4711);
	put_opaque(&call, 50001);
	start_compound_reply(&reply, 3, 2);
	put(&reply, OP_PUTFH, 0, 4711, 0);
	put_opaque(&reply, 70001);
	cross_long();

	/* Wrapped data that happens to read as a WRITE and a READ must not be taken for them. */
	for (enum security security = KRB5I; security <= KRB5P; security++) {
		start_compound(&call, 4, 2, security);
		put_write(&call, 50001);
		put_read(&call, 10);
		start_compound_reply(&reply, 4, 1);
		put_read_result(&reply, 70001);
		cross_long();
	}
}

static void unknown_and_wrapped_calls_go_long(void)
{
	on_every_mix(check_long_messages);
}

static void check_callbacks(void)
{
	struct exchange exchange;

	/* More of them than there are credits. */
	for (uint32_t xid = 1; xid < 3 * XPRT_REVERSE_CREDITS; xid++) {
		start_call(&call, xid, 0x40000000, 1, 1, PLAIN);
		put_opaque(&call, 3001);
		start_reply(&reply, xid);
		put_opaque(&reply, 2001);
		cross(&rig.upstream, &rig.client, reply.len, 0);
	}
	if (rig.client.xprt->kind == XPRT_RDMA && rig.upstream.xprt->kind == XPRT_TCP) {
		put_opaque(&call, 5000);
		rig_call(&rig.upstream, &exchange, &call, 100, 0);
		CU_ASSERT_EQUAL(rig_outcome(&exchange).status, RPC_SYSTEMERROR);
	}
	rig_round_trip(2);

	/* One that is still out when the client goes. */
	start_call(&call, 99, 0x40000000, 1, 1, PLAIN);
	rig_call(&rig.upstream, &exchange, &call, 100, 0);
	RIG_UNTIL(rig.client.taken < rig.client.received);
	xprt_close(rig.client.xprt);
	RIG_UNTIL(exchange.done);
	CU_ASSERT_EQUAL(exchange.status, -ECONNRESET);
}

static void callbacks_pass_within_their_limit(void)
{
	on_every_mix(check_callbacks);
}

static void a_reply_beyond_its_bound_fails_that_call_alone(void)
{
	struct exchange exchange;

	rig_start(XPRT_TCP, XPRT_RDMA);
	start_compound(&call, 2, 1, PLAIN);
	put_read(&call, 10000);
	start_compound_reply(&reply, 2, 1);
	put_read_result(&reply, 20000);
	rig_call(&rig.client, &exchange, &call, 100, 0);
	rig_reply(rig_take(&rig.upstream), &reply);
	CU_ASSERT_EQUAL(rig_outcome(&exchange).status, RPC_SYSTEMERROR);
	rig_round_trip(3);
	CU_ASSERT_EQUAL(rig.upstream.connections, 1);
	rig_stop();
}

static void check_no_copies(void)
{
	const unsigned int rounds = 16;

	write_then_getattr(MIB, PLAIN);
	read_of(MIB, PLAIN);

	struct loop_stats warm = rig_stats();

	for (unsigned int i = 0; i < rounds; i++) {
		write_then_getattr(MIB, PLAIN);
		read_of(MIB, PLAIN);
	}

	struct loop_stats after = rig_stats();

	/* The transport copies what it read ahead of a header, which is a small part. */
	CU_ASSERT(after.copied_bytes - warm.copied_bytes < rounds * 2 * MIB / 4);
	CU_ASSERT(after.allocations - warm.allocations <= 2);
}

static void payloads_are_not_copied(void)
{
	on_every_mix(check_no_copies);
}

CU_TestInfo cases[] = {
	CASE(inline_bytes_after_a_chunk_survive),
	CASE(odd_sizes_and_the_inline_threshold),
	CASE(unknown_and_wrapped_calls_go_long),
	CASE(callbacks_pass_within_their_limit),
	CASE(a_reply_beyond_its_bound_fails_that_call_alone),
	CASE(payloads_are_not_copied),
	CU_TEST_INFO_NULL,
};
