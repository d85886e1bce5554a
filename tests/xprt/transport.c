/* The same cases on either provider, and where they apply on TCP. */
#include "tests/xprt/transport.h"

#include "tests/xprt/fixture.h"

#include <errno.h>

#define ALL_FLAGS (DIRECT_CALL | DIRECT_REPLY | OWN_SINKS)

static struct client client;

static void start(struct xprt_options options)
{
	fixture_start(options);
	client_open(&client, &fixture.address, &options);
}

static void stop(void)
{
	client_close(&client);
	fixture_stop();
}

static void echo_every_size(struct xprt_options options)
{
	static const uint32_t sizes[] = { 0, 1, 2, 3, 4, 4097, 61440, 61441, 65536, MIB - 1, MIB };

	start(options);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		for (unsigned int flags = 0; flags <= ALL_FLAGS; flags++)
			if (!(flags & OWN_SINKS) || flags & DIRECT_REPLY)
				CU_ASSERT(echo_round_trip(client.xprt, &sizes[i], 1, flags));
}

static void echoes_every_size_by_each_kind_of_chunk(void)
{
	echo_every_size((struct xprt_options){ .kind = XPRT_RDMA });

	const struct loop_stats *stats = &fixture.loop->stats;

	CU_ASSERT(stats->read_chunks && stats->write_chunks && stats->long_calls &&
		  stats->long_replies);
	CU_ASSERT_EQUAL(client.xprt->inline_send, XPRT_DEFAULT_INLINE);
	stop();
}

static void echoes_with_crc_and_local_invalidation(void)
{
	echo_every_size((struct xprt_options){
		.kind = XPRT_RDMA, .crc = true, .no_remote_invalidation = true });
	CU_ASSERT_FALSE(client.xprt->remote_invalidation);
	stop();
}

static void echoes_every_size_on_tcp(void)
{
	echo_every_size((struct xprt_options){ .kind = XPRT_TCP });
	stop();
}

static void crosses_the_inline_threshold(void)
{
	start((struct xprt_options){ .kind = XPRT_RDMA, .inline_size = 4096 });
	for (uint32_t len = 4096 - 200; len <= 4096 + 8; len++)
		for (unsigned int flags = 0; flags <= (DIRECT_CALL | DIRECT_REPLY); flags++)
			REQUIRE(echo_round_trip(client.xprt, &len, 1, flags));
	stop();
}

static void prepare_random(struct echo *echo)
{
	uint32_t lengths[MESSAGE_MAX_DIRECT];
	unsigned int count = suite_random() % (MESSAGE_MAX_DIRECT + 1);

	for (unsigned int i = 0; i < count; i++)
		lengths[i] = suite_random() % (1U << suite_random() % 17);
	echo_prepare(echo, lengths, count, suite_random() & ALL_FLAGS);
}

static void pipeline(struct xprt_options options)
{
	static struct echo echoes[200];

	start(options);
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		prepare_random(&echoes[i]);
		xprt_call(client.xprt, &echoes[i].call);
	}
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		RUN_UNTIL(echoes[i].done);
		CU_ASSERT(echo_finish(&echoes[i]));
	}
	stop();
}

static void pipelines_calls_of_many_items(void)
{
	pipeline((struct xprt_options){ .kind = XPRT_RDMA });
	pipeline((struct xprt_options){ .kind = XPRT_RDMA, .credits = 2, .inline_size = 1024 });
	pipeline((struct xprt_options){ .kind = XPRT_TCP, .credits = 7 });
}

static void keeps_within_the_grant(void)
{
	static struct echo echoes[20];

	fixture_start((struct xprt_options){ .kind = XPRT_RDMA, .credits = 8 });
	client_open(&client, &fixture.address, &(struct xprt_options){ .kind = XPRT_RDMA });
	fixture.holding = true;
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		echo_prepare(&echoes[i], NULL, 0, 0);
		xprt_call(client.xprt, &echoes[i].call);
	}
	RUN_UNTIL(fixture.held_count == 1);
	CU_ASSERT_EQUAL(client.xprt->calls, 1);
	fixture_release_held();
	fixture.holding = true;
	RUN_UNTIL(fixture.held_count == 8);
	CU_ASSERT_EQUAL(client.xprt->calls, 8);
	fixture_release_held();
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		RUN_UNTIL(echoes[i].done);
		CU_ASSERT(echo_finish(&echoes[i]));
	}
	stop();
}

static void calls_in_the_reverse_direction(void)
{
	const uint32_t small = 1001;
	const uint32_t large = 20000;

	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		start((struct xprt_options){ .kind = kind });
		CU_ASSERT(echo_round_trip(client.xprt, &small, 1, 0));
		for (int i = 0; i < 100; i++)
			CU_ASSERT(echo_round_trip(fixture.accepted, &small, 1,
						  DIRECT_CALL | DIRECT_REPLY));
		CU_ASSERT_EQUAL(echo_round_trip(fixture.accepted, &large, 1, 0), kind == XPRT_TCP);
		CU_ASSERT(kind == XPRT_TCP ||
			  fixture.accepted->call_credits == XPRT_REVERSE_CREDITS);
		CU_ASSERT(echo_round_trip(client.xprt, &large, 1, 0));
		stop();
	}
}

static int status_of(struct echo *echo)
{
	xprt_call(client.xprt, &echo->call);
	RUN_UNTIL(echo->done);
	echo_finish(echo);
	return echo->status;
}

static void reports_what_does_not_fit(void)
{
	static struct echo echo;

	start((struct xprt_options){ .kind = XPRT_RDMA });
	echo_prepare(&echo, &(uint32_t){ 2 * MIB }, 1, 0);
	CU_ASSERT_EQUAL(status_of(&echo), -EMSGSIZE);
	echo_prepare(&echo, &(uint32_t){ 50000 }, 1, 0);
	echo.call.reply_max = 100;
	CU_ASSERT_EQUAL(status_of(&echo), -EREMOTEIO);
	CU_ASSERT(echo_round_trip(client.xprt, &(uint32_t){ 50000 }, 1, 0));
	stop();
}

static void offers_more_room_than_one_buffer_holds(void)
{
	static struct echo echo;

	start((struct xprt_options){ .kind = XPRT_RDMA });
	echo_prepare(&echo, &(uint32_t){ MIB }, 1, DIRECT_CALL | DIRECT_REPLY);
	echo.call.reply_max = MIB;
	xprt_call(client.xprt, &echo.call);
	RUN_UNTIL(echo.done);
	CU_ASSERT(echo_finish(&echo));
	stop();
}

static unsigned int refusals;

static void count_refusal(struct buf_waiter *waiter UNUSED, struct buf *buf)
{
	refusals += !buf;
}

static void gives_no_reply_buffer_once_closed(void)
{
	static struct echo echo;
	struct buf_waiter waiter = { .granted = count_refusal };

	start((struct xprt_options){ .kind = XPRT_RDMA });
	fixture.holding = true;
	echo_prepare(&echo, NULL, 0, 0);
	xprt_call(client.xprt, &echo.call);
	RUN_UNTIL(fixture.held_count);
	xprt_close(fixture.accepted);
	RUN_UNTIL(!fixture.accepted && echo.done);
	CU_ASSERT(!echo_finish(&echo) && echo.status == -ECONNRESET);
	CU_ASSERT(!xprt_reply_buffer(fixture.held[0], MIB, &waiter) && !refusals);
	RUN_UNTIL(refusals == 1);
	stop();
}

/* Every other one offers a Reply chunk that it does not need. */
static void make_small_calls(int count)
{
	static struct echo echo;

	for (int i = 0; i < count; i++) {
		echo_prepare(&echo, &(uint32_t){ 100 }, 1, i % 2 ? DIRECT_CALL | DIRECT_REPLY : 0);
		if (i % 2 == 0)
			echo.call.reply_max = MIB;
		xprt_call(client.xprt, &echo.call);
		RUN_UNTIL(echo.done);
		REQUIRE(echo_finish(&echo));
	}
}

static void allocates_and_registers_nothing_once_warm(void)
{
	start((struct xprt_options){ .kind = XPRT_RDMA });
	make_small_calls(300);

	struct loop_stats warm = fixture.loop->stats;

	make_small_calls(100);
	CU_ASSERT_EQUAL(fixture.loop->stats.allocations, warm.allocations);
	CU_ASSERT_EQUAL(fixture.loop->stats.registrations, warm.registrations);
	CU_ASSERT(echo_round_trip(client.xprt, &(uint32_t){ 50000 }, 1, 0));
	stop();
}

static void closes_from_either_end_with_calls_in_flight(void)
{
	static struct echo echoes[6];
	/* Under emulation a connection takes a good part of a second. */
	int rounds = getenv("PROVIDER") ? 20 : 1000;

	fixture_start((struct xprt_options){ .kind = XPRT_RDMA });
	for (int round = 0; round < rounds; round++) {
		client_open(&client, &fixture.address, &fixture.options);
		REQUIRE(echo_round_trip(client.xprt, NULL, 0, 0));
		for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
			prepare_random(&echoes[i]);
			xprt_call(client.xprt, &echoes[i].call);
		}
		for (uint64_t steps = suite_random() % 6; steps; steps--)
			loop_run_once(fixture.loop, false);
		REQUIRE(client.xprt && fixture.accepted);
		if (round % 3 != 0)
			xprt_close(client.xprt);
		if (round % 3 != 1)
			xprt_close(fixture.accepted);
		RUN_UNTIL(!client.xprt && !fixture.accepted);
		for (size_t i = 0; i < ARRAY_SIZE(echoes); i++)
			CU_ASSERT(echo_finish(&echoes[i]) || echoes[i].status == -ECONNRESET);
	}
	fixture_stop();
}

CU_TestInfo cases[] = {
	CASE(echoes_every_size_by_each_kind_of_chunk),
	CASE(echoes_with_crc_and_local_invalidation),
	CASE(echoes_every_size_on_tcp),
	CASE(crosses_the_inline_threshold),
	CASE(pipelines_calls_of_many_items),
	CASE(keeps_within_the_grant),
	CASE(calls_in_the_reverse_direction),
	CASE(reports_what_does_not_fit),
	CASE(offers_more_room_than_one_buffer_holds),
	CASE(gives_no_reply_buffer_once_closed),
	CASE(allocates_and_registers_nothing_once_warm),
	CASE(closes_from_either_end_with_calls_in_flight),
	CASE(serves_all_eight_mixes_of_lists),
	CASE(moves_chunks_of_many_odd_segments),
	CASE(joins_a_long_call_with_other_chunks),
	CASE(leaves_the_shared_pad_segment_alone),
	CASE(refuses_bad_headers_and_goes_on),
	CASE(refuses_chunks_that_are_too_small),
	CASE(keeps_to_1024_bytes_without_private_data),
	CASE(cuts_off_a_peer_that_overruns_its_credits),
	CASE(cuts_off_a_peer_that_posts_no_receive),
	CASE(fails_only_the_call_that_was_lied_to),
	CASE(clears_room_that_may_go_unwritten),
	CASE(takes_room_when_the_first_write_comes),
	CASE(ignores_unknown_xids_and_garbage),
	CASE(stops_writes_outside_a_chunk),
	CASE(stops_writes_after_the_reply),
	CASE(stops_writes_to_a_read_chunk),
	CASE(stops_reads_of_what_was_not_offered),
	CU_TEST_INFO_NULL,
};
