/* The connection is cut at every byte of every kind of exchange, from the handshake on. */
#include "tests/requester/rig.h"
#include "xprt/engine/provider.h"

#include <errno.h>
#include <stdio.h>

/* Two calls, so that one waits for a credit or is in flight beside the other. */
static struct test_call calls[2];

static void begin(const struct shape *shape, uint64_t cut_after, bool patient)
{
	memset(calls, 0, sizeof(calls));
	rig.relay.cut_after = cut_after;
	rig.relay.reset = suite_random() % 4;
	REQUIRE(rig_connect(patient));
	REQUIRE(!call_start(&calls[0], (uint32_t)cut_after, shape));
	REQUIRE(!call_start(&calls[1], 0, &shapes[0]));
}

static uint64_t length_of(const struct shape *shape)
{
	begin(shape, RELAY_NO_CUT, false);
	RUN_UNTIL(rig.completions == ARRAY_SIZE(calls));
	REQUIRE(call_succeeded(&calls[0]) && call_succeeded(&calls[1]));
	rig_settle();
	return rig.relay.passed;
}

/* The calls get their results or are given up, once each, and nothing is left behind. */
static void cut_and_give_up(const struct shape *shape, uint64_t byte)
{
	begin(shape, byte, true);
	RUN_UNTIL(rig.losses || rig.completions == ARRAY_SIZE(calls));
	REQUIRE(rig.relay.cut_after == RELAY_NO_CUT);
	rig_settle();
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		REQUIRE(call_succeeded(&calls[i]) ||
			(calls[i].completions && calls[i].rpc.error == -ECANCELED));
}

static void cut_and_recover(const struct shape *shape, uint64_t byte)
{
	begin(shape, byte, true);
	RUN_UNTIL(rig.completions == ARRAY_SIZE(calls));
	REQUIRE(rig.relay.cut_after == RELAY_NO_CUT);
	REQUIRE(call_succeeded(&calls[0]) && call_succeeded(&calls[1]));
	rig_settle();
}

static void sweep(void (*cut)(const struct shape *, uint64_t), const struct shape *shape,
		  uint64_t stride)
{
	uint64_t length = length_of(shape);

	for (uint64_t byte = 0; byte < length; byte += stride)
		cut(shape, byte);
}

static void every_byte_on_rdma(void)
{
	rig_start(&iwarp_provider);
	for (size_t i = 0; i < shape_count; i++)
		sweep(cut_and_give_up, &shapes[i], 1);
	rig_stop();
}

static void every_byte_on_tcp(void)
{
	rig_start(NULL);
	sweep(cut_and_give_up, &shapes[0], 1);
	sweep(cut_and_give_up, &shapes[shape_count - 1], 1);
	rig_stop();
}

/* The stride is shorter than any message, so each step of the exchange is hit. */
static void recovery_at_every_step(void)
{
	rig_start(&iwarp_provider);
	for (size_t i = 0; i < shape_count; i++)
		sweep(cut_and_recover, &shapes[i], 23);
	rig_stop();
}

static void recovery_in_bulk(void)
{
	const struct shape bulk = { "bulk", .call_direct = MIB - 1, .reply_direct = MIB - 3 };

	for (int rdma = 0; rdma < 2; rdma++) {
		rig_start(rdma ? &iwarp_provider : NULL);
		sweep(cut_and_recover, &bulk, 65537);
		rig_stop();
	}
}

CU_TestInfo cases[] = {
	CASE(every_byte_on_rdma), CASE(every_byte_on_tcp), CASE(recovery_at_every_step),
	CASE(recovery_in_bulk),	  CU_TEST_INFO_NULL,
};
