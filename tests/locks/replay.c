/* The duplicate-reply cache alone: the linker sends its calls to the server layer here. */
#include "rpc/replay/replay.h"

#include "tests/suite.h"

#include <arpa/inet.h>
#include <malloc.h>

#define WRITE 7
#define REMOVE 12

struct call {
	struct rpc_request request;
	struct xprt_request transport;
	struct xprt xprt;
	uint8_t args[2 * REPLAY_CHECKED_BYTES];
	uint8_t reply[4096];
	size_t reply_len;
	bool dropped;
	bool closed;
};

static struct replay_cache *cache;
static struct rpc_server servers[2];

void __wrap_rpc_reply_message(struct rpc_request *request, const struct message *reply)
{
	struct call *call = container_of(request, struct call, request);

	CU_ASSERT_PTR_NULL(request->replay);
	CU_ASSERT_EQUAL(reply->count, 1);
	CU_ASSERT_EQUAL(call->reply_len, 0);
	call->reply_len = reply->spans[0].len;
	memcpy(call->reply, reply->spans[0].data, call->reply_len);
}

void __wrap_rpc_drop(struct rpc_request *request)
{
	container_of(request, struct call, request)->dropped = true;
}

void __wrap_xprt_close(struct xprt *xprt)
{
	container_of(xprt, struct call, xprt)->closed = true;
}

static void set_up(size_t max_bytes)
{
	cache = replay_cache_create(max_bytes);
	REQUIRE(cache);
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		servers[i].loop = loop_create(NULL);
		REQUIRE(servers[i].loop);
	}
}

static void tear_down(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
		loop_destroy(servers[i].loop);
	replay_cache_destroy(cache);
}

static struct call *prepare(struct call *call, uint32_t xid, uint32_t procedure)
{
	*call = (struct call){
		.request = { .transport = &call->transport,
			     .server = servers,
			     .header = { .xid = xid,
					 .program = 100003,
					 .version = 3,
					 .procedure = procedure,
					 .cred = { .flavor = AUTH_SYS, .group_count = 1 } } },
		.transport = { .xprt = &call->xprt, .call = { .data = call->args, .len = 700 } },
		.xprt.peer.v4 = { AF_INET, htons(700), { inet_addr("192.0.2.7") }, { 0 } },
	};
	return call;
}

static void finish(struct call *call, const void *reply, size_t len)
{
	struct message message = { 1, { { .data = (uint8_t *)reply, .len = len } } };

	REQUIRE(call->request.replay);
	replay_finish(cache, call->request.replay, reply ? &message : NULL);
}

/* Whether it was served, with its XID for a reply, and not answered from the cache. */
static bool runs(struct call *call)
{
	if (replay_begin(cache, &call->request)) {
		finish(call, &call->request.header.xid, sizeof(uint32_t));
		return true;
	}
	loop_run_once(call->request.server->loop, false);
	CU_ASSERT_EQUAL(call->reply_len, sizeof(uint32_t));
	CU_ASSERT_EQUAL(memcmp(call->reply, &call->request.header.xid, sizeof(uint32_t)), 0);
	return false;
}

static void ports_and_transports_do_not_matter(void)
{
	static struct call call;

	set_up(MIB);
	CU_ASSERT(runs(prepare(&call, 1, REMOVE)));
	prepare(&call, 1, REMOVE)->xprt.peer.v4.sin_port = htons(701);
	call.xprt.kind = XPRT_RDMA;
	call.request.server = &servers[1];
	CU_ASSERT_FALSE(runs(&call));
	tear_down();
}

static void any_other_difference_makes_a_new_call(void)
{
	static struct call call;
	struct rpc_call_header *header = &call.request.header;
	void *fields[] = { &header->xid,
			   &header->program,
			   &header->version,
			   &header->procedure,
			   &header->cred.flavor,
			   &header->cred.uid,
			   &header->cred.gid,
			   &header->cred.group_count,
			   &header->cred.groups[0],
			   &call.xprt.peer.v4.sin_addr,
			   &call.xprt.privileged,
			   &call.transport.call.len,
			   &call.args[0],
			   &call.args[699] };

	set_up(MIB);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		prepare(&call, 100 * i, REMOVE)->request.header.cred.groups[0] = 5;
		CU_ASSERT(runs(&call));
		*(uint8_t *)fields[i] ^= 1;
		CU_ASSERT(runs(&call));
		CU_ASSERT_FALSE(runs(&call));
	}
	tear_down();
}

static void duplicates_of_a_call_in_progress_get_its_result(void)
{
	static struct call calls[3];

	set_up(0);
	CU_ASSERT(replay_begin(cache, &prepare(&calls[0], 1, REMOVE)->request));
	for (size_t i = 0; i < 2; i++) {
		prepare(&calls[1 + i], 1, REMOVE)->request.server = &servers[i];
		CU_ASSERT_FALSE(replay_begin(cache, &calls[1 + i].request));
		loop_run_once(servers[i].loop, false);
		CU_ASSERT_EQUAL(calls[1 + i].reply_len, 0);
	}
	/* With no room at all, the entry is evicted before they have read it. */
	finish(&calls[0], "the result", 11);
	for (size_t i = 0; i < 2; i++) {
		CU_ASSERT_EQUAL(calls[1 + i].reply_len, 0);
		loop_run_once(servers[i].loop, false);
		CU_ASSERT_STRING_EQUAL((char *)calls[1 + i].reply, "the result");
	}
	tear_down();
}

static void a_dropped_call_is_forgotten(void)
{
	static struct call first, second;

	set_up(MIB);
	CU_ASSERT(replay_begin(cache, &prepare(&first, 1, REMOVE)->request));
	CU_ASSERT_FALSE(replay_begin(cache, &prepare(&second, 1, REMOVE)->request));
	finish(&first, NULL, 0);
	loop_run_once(servers[0].loop, false);
	CU_ASSERT(second.dropped && second.closed);
	CU_ASSERT(runs(prepare(&first, 1, REMOVE)));
	tear_down();
}

static void a_long_reply_in_spans_is_kept_as_one_stream(void)
{
	static struct call call;
	static uint8_t bytes[2008];
	struct message reply = { 3,
				 { { .data = bytes, .len = 1000 },
				   { .data = bytes + 1000, .len = 1001, .direct = true },
				   { .data = bytes + 2004, .len = 4 } } };

	set_up(MIB);
	suite_random_bytes(bytes, sizeof(bytes));
	REQUIRE(replay_begin(cache, &prepare(&call, 1, REMOVE)->request));
	replay_finish(cache, call.request.replay, &reply);
	CU_ASSERT_FALSE(replay_begin(cache, &prepare(&call, 1, REMOVE)->request));
	loop_run_once(servers[0].loop, false);
	memset(bytes + 2001, 0, 3);
	CU_ASSERT_EQUAL(call.reply_len, sizeof(bytes));
	CU_ASSERT_EQUAL(memcmp(call.reply, bytes, sizeof(bytes)), 0);
	tear_down();
}

static void replies_expire(void)
{
	static struct call call;

	set_up(MIB);
	CU_ASSERT(runs(prepare(&call, 1, REMOVE)));
	servers[0].loop->now += REPLAY_LIFETIME + 1;
	CU_ASSERT(runs(prepare(&call, 1, REMOVE)));
	tear_down();
}

static void flood(uint32_t first_xid, uint32_t count)
{
	static struct call call;
	unsigned int ran = 0;

	prepare(&call, 0, WRITE);
	for (uint32_t i = 0; i < count; i++) {
		call.request.header.xid = first_xid + i;
		ran += runs(&call);
	}
	CU_ASSERT_EQUAL(ran, count);
}

static void a_flood_is_bounded_and_pushes_out_only_its_own_kind(void)
{
	static struct call call;
	size_t before = mallinfo2().uordblks;

	set_up(MIB);
	for (uint32_t xid = 0; xid < 100; xid++)
		CU_ASSERT(runs(prepare(&call, xid, REMOVE)));
	flood(1000, 50000);

	size_t warm = mallinfo2().uordblks;

	flood(51000, 50000);
	CU_ASSERT_EQUAL(mallinfo2().uordblks, warm);
	CU_ASSERT(warm - before < MIB + MIB / 4);
	for (uint32_t xid = 0; xid < 100; xid++)
		CU_ASSERT_FALSE(runs(prepare(&call, xid, REMOVE)));
	CU_ASSERT_FALSE(runs(prepare(&call, 100999, WRITE)));
	CU_ASSERT(runs(prepare(&call, 1000, WRITE)));
	tear_down();
}

CU_TestInfo cases[] = {
	CASE(ports_and_transports_do_not_matter),
	CASE(any_other_difference_makes_a_new_call),
	CASE(duplicates_of_a_call_in_progress_get_its_result),
	CASE(a_dropped_call_is_forgotten),
	CASE(a_long_reply_in_spans_is_kept_as_one_stream),
	CASE(replies_expire),
	CASE(a_flood_is_bounded_and_pushes_out_only_its_own_kind),
	CU_TEST_INFO_NULL,
};
