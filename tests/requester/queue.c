/* Credits, the queue, timeouts, cancellation and reconnection. */
#include "tests/requester/rig.h"
#include "xprt/engine/provider.h"

#include <errno.h>
#include <pthread.h>

#define SMALL (&shapes[0])
#define WRITE_CHUNK (&shapes[2])

static struct test_call calls[RIG_MAX_CALLS];

static void start_on(const struct provider *provider)
{
	memset(calls, 0, sizeof(calls));
	rig_start(provider);
	REQUIRE(rig_connect(false));
	rig.holding = true;
}

static void start(void)
{
	start_on(&iwarp_provider);
}

static void submit(unsigned int first, unsigned int count, const struct shape *shape)
{
	for (unsigned int i = first; i < first + count; i++)
		REQUIRE(!call_start(&calls[i], i, shape));
}

/* Until whatever can be sent has been. */
static void run_dry(void)
{
	rig.idle_steps = 0;
	RUN_UNTIL(rig.idle_steps > 25);
}

static void answer_until(unsigned int completions)
{
	rig.holding = false;
	while (rig.held_count)
		server_release();
	RUN_UNTIL(rig.completions == completions);
}

/* After a first reply the whole grant can be used. */
static void start_with_credits(void)
{
	start();
	submit(RIG_MAX_CALLS - 1, 1, SMALL);
	answer_until(1);
	rig.holding = true;
	rig.completions = rig.arrivals = 0;
}

static bool all_succeeded(unsigned int first, unsigned int count)
{
	for (unsigned int i = first; i < first + count; i++)
		if (!call_succeeded(&calls[i]))
			return false;
	return true;
}

static void one_credit_then_the_grant(void)
{
	start();
	submit(0, 30, SMALL);
	RUN_UNTIL(rig.held_count);
	run_dry();
	CU_ASSERT_EQUAL(rig.arrivals, 1);
	server_release();
	RUN_UNTIL(rig.held_count >= RIG_CREDITS);
	run_dry();
	CU_ASSERT_EQUAL(rig.held_count, RIG_CREDITS);
	answer_until(30);
	CU_ASSERT(all_succeeded(0, 30));
	rig_stop();
}

/* New calls come all the time, and none overtakes one that waits. */
static void the_queue_is_fair(void)
{
	start();
	submit(0, 50, SMALL);
	for (unsigned int i = 0; i < 200; i++) {
		RUN_UNTIL(rig.held_count);
		server_release();
		RUN_UNTIL(rig.completions > i);
		submit(50 + i, 1, i % 2 ? SMALL : WRITE_CHUNK);
	}
	answer_until(250);
	CU_ASSERT(all_succeeded(0, 250) && rig.most_held == RIG_CREDITS);
	for (unsigned int i = 0; i < 250; i++)
		REQUIRE(rig.log[i].serial == i);
	rig_stop();
}

static void replies_in_any_order(void)
{
	start_with_credits();
	for (unsigned int i = 0; i < RIG_CREDITS; i++)
		submit(i, 1, &shapes[i % shape_count]);
	RUN_UNTIL(rig.held_count == RIG_CREDITS);
	for (unsigned int i = 0; i < RIG_CREDITS / 2; i++) {
		struct rpc_request *early = rig.held[i];

		rig.held[i] = rig.held[RIG_CREDITS - 1 - i];
		rig.held[RIG_CREDITS - 1 - i] = early;
	}
	answer_until(RIG_CREDITS);
	CU_ASSERT(all_succeeded(0, RIG_CREDITS));
	rig_stop();
}

static void a_waiting_call_times_out_unsent(void)
{
	uint64_t began = clock_now();

	start();
	calls[1].rpc.timeout = 600 * SECOND;
	calls[2].rpc.timeout = 60 * MILLISECOND;
	calls[3].rpc.timeout = 20 * MILLISECOND;
	submit(0, 4, SMALL);
	RUN_UNTIL(calls[3].completions);
	RUN_UNTIL(calls[2].completions);
	CU_ASSERT(clock_now() - began >= 60 * MILLISECOND);
	CU_ASSERT(calls[2].rpc.error == -ETIMEDOUT && calls[3].rpc.error == -ETIMEDOUT);
	answer_until(4);
	run_dry();
	CU_ASSERT(all_succeeded(0, 2) && rig.arrivals == 2 && !rig.losses);
	rig_stop();
}

static void a_call_times_out_with_no_server(void)
{
	memset(calls, 0, sizeof(calls));
	rig_start(&iwarp_provider);
	rig.relay.refusing = true;
	REQUIRE(rig_connect(true));
	calls[0].rpc.timeout = 50 * MILLISECOND;
	submit(0, 1, WRITE_CHUNK);
	RUN_UNTIL(rig.completions);
	CU_ASSERT_EQUAL(calls[0].rpc.error, -ETIMEDOUT);
	rig_stop();
}

/* The server still counts a cancelled call against the grant, so the client must too. */
static void a_late_reply_is_ignored(void)
{
	start_with_credits();
	submit(0, RIG_CREDITS + 2, SMALL);
	RUN_UNTIL(rig.held_count == RIG_CREDITS);
	rpc_call_cancel(&calls[0].rpc);
	rpc_call_cancel(&calls[0].rpc);
	CU_ASSERT_EQUAL(rig.completions, 0);
	run_dry();
	CU_ASSERT(calls[0].completions && calls[0].rpc.error == -ECANCELED);
	CU_ASSERT_EQUAL(rig.held_count, RIG_CREDITS);
	answer_until(RIG_CREDITS + 2);
	rpc_call_cancel(&calls[1].rpc);
	CU_ASSERT(all_succeeded(1, RIG_CREDITS + 1) && !rig.losses);
	rig_stop();
}

static void abandoned_calls_do_not_use_up_the_credits(void)
{
	start_with_credits();
	submit(0, RIG_CREDITS, SMALL);
	RUN_UNTIL(rig.held_count == RIG_CREDITS);
	for (unsigned int i = 0; i < RIG_CREDITS; i++)
		rpc_call_cancel(&calls[i].rpc);
	rig.holding = false;
	submit(RIG_CREDITS, 1, SMALL);
	RUN_UNTIL(rig.completions == RIG_CREDITS + 1);
	CU_ASSERT(call_succeeded(&calls[RIG_CREDITS]));
	rig_stop();
}

static void cancelling_revokes_access(void)
{
	start_with_credits();
	submit(0, 2, WRITE_CHUNK);
	RUN_UNTIL(rig.held_count == 2);
	CU_ASSERT(rig.calling->stats.regions >= 2);
	rpc_call_cancel(&calls[0].rpc);
	while (!calls[0].completions)
		loop_run_once(rig.calling, false);
	CU_ASSERT(calls[0].rpc.error == -ECANCELED && rig.calling->stats.regions == 0);
	answer_until(2);
	CU_ASSERT(call_succeeded(&calls[1]) && rig.connects == 2);
	rig_stop();
}

static void resend_on(const struct provider *provider)
{
	const unsigned int count = 300;
	static uint32_t xids[RIG_MAX_CALLS];

	start_on(provider);
	for (unsigned int i = 0; i < count; i++) {
		submit(i, 1, i % 2 ? SMALL : WRITE_CHUNK);
		xids[i] = calls[i].rpc.header.xid;
	}
	RUN_UNTIL(rig.held_count);
	server_release();
	RUN_UNTIL(rig.completions && rig.held_count == RIG_CREDITS);
	relay_cut(&rig.relay);
	while (rig.held_count)
		server_release();
	rig.arrivals = 0;

	/* The old grant does not carry over to the new connection. */
	RUN_UNTIL(rig.held_count);
	run_dry();
	CU_ASSERT(!provider || rig.arrivals == 1);
	answer_until(count);
	CU_ASSERT(all_succeeded(0, count) && rig.arrivals == count - 1);
	CU_ASSERT(rig.connects == 2 && rig.losses == 1);
	for (unsigned int i = 1; i < count; i++)
		REQUIRE(rig.log[i - 1].serial == i && rig.log[i - 1].xid == xids[i]);
	rig_stop();
}

static void no_flood_after_a_reconnect(void)
{
	resend_on(&iwarp_provider);
	resend_on(NULL);
}

static void reconnection_backs_off(void)
{
	const uint64_t *times = rig.loss_times;

	start_with_credits();
	rig.relay.refusing = true;
	relay_cut(&rig.relay);
	submit(0, 1, SMALL);
	/* Only lower bounds hold on a busy machine. With no back-off this takes a millisecond. */
	RUN_UNTIL(rig.losses == 6);
	CU_ASSERT(times[5] - times[4] >= 70 * MILLISECOND);
	CU_ASSERT_EQUAL(rig.completions, 0);
	rig.relay.refusing = false;
	answer_until(1);
	CU_ASSERT(call_succeeded(&calls[0]));
	rig_stop();
}

static void a_first_connection_fails_the_calls(void)
{
	start();
	rig.relay.refusing = true;
	submit(0, 3, SMALL);
	RUN_UNTIL(rig.completions == 3);
	CU_ASSERT(calls[0].rpc.error < 0 && calls[2].rpc.error == calls[0].rpc.error);
	rig.relay.refusing = false;
	submit(3, 1, SMALL);
	answer_until(4);
	CU_ASSERT(call_succeeded(&calls[3]));
	rig_stop();
}

static void destroying_cancels_every_call(void)
{
	start_with_credits();
	for (unsigned int i = 0; i < 20; i++)
		submit(i, 1, &shapes[i % shape_count]);
	RUN_UNTIL(rig.held_count == RIG_CREDITS);
	rig_stop();
	for (unsigned int i = 0; i < 20; i++)
		CU_ASSERT(calls[i].completions == 1 && calls[i].rpc.error == -ECANCELED);
}

static pthread_t processor;

static void note_processor(struct rpc_call *call UNUSED)
{
	processor = pthread_self();
}

static void replies_are_processed_on_a_worker(void)
{
	struct workqueue *queue = workqueue_create("replies", 1);

	start();
	processor = pthread_self();
	calls[0].rpc.queue = queue;
	calls[0].rpc.process = note_processor;
	submit(0, 1, WRITE_CHUNK);
	answer_until(1);
	CU_ASSERT(call_succeeded(&calls[0]) && !pthread_equal(processor, pthread_self()));
	rig_stop();
	workqueue_destroy(queue);
}

static void disturb(unsigned int *submitted)
{
	unsigned int choice = suite_random() % 256;

	if (choice < 64) {
		calls[*submitted].rpc.timeout = choice < 4 ? (choice + 1) * MILLISECOND : 0;
		submit((*submitted)++, 1, &shapes[suite_random() % shape_count]);
	} else if (choice < 68 && *submitted) {
		rpc_call_cancel(&calls[*submitted - 1 - suite_random() % MIN(*submitted, 20)].rpc);
	} else if (choice == 68) {
		relay_cut(&rig.relay);
	} else if (choice < 80) {
		rig.holding = !rig.holding;
	} else if (choice < 160 && rig.held_count) {
		server_release();
	}
}

/* The rig fails a call that completes twice, or with the wrong results. */
static void each_call_completes_once(void)
{
	for (int round = 0; round < 6; round++) {
		unsigned int submitted = 0;
		unsigned int succeeded = 0;

		memset(calls, 0, sizeof(calls));
		rig_start(round % 3 ? &iwarp_provider : NULL);
		REQUIRE(rig_connect(true));
		while (submitted < RIG_MAX_CALLS) {
			disturb(&submitted);
			rig.idle_steps = 0;
			rig_step();
		}
		answer_until(RIG_MAX_CALLS);
		for (unsigned int i = 0; i < RIG_MAX_CALLS; i++) {
			int error = calls[i].rpc.error;

			succeeded += call_succeeded(&calls[i]);
			REQUIRE(!error || error == -ECANCELED ||
				(error == -ETIMEDOUT && calls[i].rpc.timeout));
		}
		CU_ASSERT(succeeded > RIG_MAX_CALLS / 2);
		rig_stop();
	}
}

CU_TestInfo cases[] = {
	CASE(one_credit_then_the_grant),
	CASE(the_queue_is_fair),
	CASE(replies_in_any_order),
	CASE(a_waiting_call_times_out_unsent),
	CASE(a_call_times_out_with_no_server),
	CASE(a_late_reply_is_ignored),
	CASE(abandoned_calls_do_not_use_up_the_credits),
	CASE(cancelling_revokes_access),
	CASE(no_flood_after_a_reconnect),
	CASE(reconnection_backs_off),
	CASE(a_first_connection_fails_the_calls),
	CASE(destroying_cancels_every_call),
	CASE(replies_are_processed_on_a_worker),
	CASE(each_call_completes_once),
	CU_TEST_INFO_NULL,
};
