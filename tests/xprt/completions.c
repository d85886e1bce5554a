/* The rules for completions, on a scripted provider that signals only new entries. */
#include "tests/suite.h"
#include "xprt/engine/cq.h"
#include "xprt/engine/device.h"
#include "xprt/engine/qp.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct script {
	struct cqe cqe;
	struct cq *cq;
	size_t entries;
	size_t handled;
	size_t land_on_arming; /* entries that come between the last poll and the arming */
	bool armed;
	bool armed_with_backlog;
	int largest_poll;
	unsigned int polls;
};

static struct loop *loop;
static struct device device;
static int live_cqs;
static unsigned int posted_sends;
static unsigned int send_doorbells;
static struct wr *last_posted;

static void count(struct cqe *cqe, const struct wc *wc UNUSED)
{
	container_of(cqe, struct script, cqe)->handled++;
}

static int create_cq(struct cq *cq)
{
	struct script *script = calloc(1, sizeof(*script));

	REQUIRE(script);
	script->cqe.done = count;
	script->cq = cq;
	cq->state = script;
	live_cqs++;
	return 0;
}

static void destroy_cq(struct cq *cq)
{
	free(cq->state);
	live_cqs--;
}

static int poll_cq(struct cq *cq, struct wc *wc, int max)
{
	struct script *script = cq->state;
	int found = (int)MIN(script->entries, (size_t)max);

	for (int i = 0; i < found; i++)
		wc[i] = (struct wc){ .cqe = &script->cqe };
	script->entries -= found;
	script->largest_poll = MAX(script->largest_poll, found);
	script->polls++;
	return found;
}

static int arm_cq(struct cq *cq)
{
	struct script *script = cq->state;

	script->armed_with_backlog |= script->entries > 0;
	script->entries += script->land_on_arming;
	script->land_on_arming = 0;
	script->armed = true;
	return 0;
}

static void add_entries(struct script *script, size_t entries)
{
	script->entries += entries;
	if (script->armed) {
		script->armed = false;
		cq_notify(script->cq);
	}
}

static int create_queues(struct qp *qp UNUSED)
{
	return 0;
}

static int post_send(struct qp *qp UNUSED, struct wr *chain)
{
	send_doorbells++;
	for (; chain; chain = chain->next, posted_sends++)
		last_posted = chain;
	return 0;
}

static void close_device(struct device *closed UNUSED)
{
}

static const struct provider scripted = {
	.create_queues = create_queues,
	.post_send = post_send,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.arm_cq = arm_cq,
	.close_device = close_device,
};

static void run_passes(int passes)
{
	while (passes--)
		loop_run_once(loop, false);
}

static void start(void)
{
	loop = loop_create(NULL);
	REQUIRE(loop);
	device = (struct device){ .provider = &scripted, .max_cq_entries = 2 * CQ_MIN_ENTRIES };
	device_add(loop, &device);
}

static struct script *reserve(enum cq_kind kind, uint32_t entries)
{
	struct cq *cq;

	REQUIRE(!cq_reserve(&device, kind, entries, &cq));
	run_passes(1);
	return cq->state;
}

static void stop(void)
{
	struct cq *cq;

	while ((cq = list_first(&device.cqs, struct cq, link)))
		cq_unreserve(cq, cq->reserved);
	CU_ASSERT_EQUAL(live_cqs, 0);
	loop_destroy(loop);
}

static void handles_an_entry_that_lands_before_the_arming(void)
{
	start();

	struct script *script = reserve(CQ_RECEIVE, 100);

	script->land_on_arming = 1;
	add_entries(script, 3);
	run_passes(10);
	CU_ASSERT(script->handled == 4 && script->armed);
	stop();
}

static void polls_in_batches_and_then_rests(void)
{
	start();

	struct script *script = reserve(CQ_RECEIVE, 100);

	script->polls = 0;
	add_entries(script, CQ_BATCH + 1);
	run_passes(10);
	CU_ASSERT(script->handled == CQ_BATCH + 1 && script->largest_poll == CQ_BATCH);
	/* A full batch, a short one, and one more after arming. */
	CU_ASSERT_EQUAL(script->polls, 3);
	stop();
}

static void loses_nothing_when_the_budget_is_spent(void)
{
	start();

	struct script *script = reserve(CQ_RECEIVE, 4000);

	add_entries(script, 10 * CQ_RECEIVE_BUDGET + 5);
	run_passes(20);
	CU_ASSERT_EQUAL(script->handled, 10 * CQ_RECEIVE_BUDGET + 5);
	CU_ASSERT(script->armed && !script->armed_with_backlog);
	CU_ASSERT_EQUAL(loop->stats.cq_budgets_spent, 10);
	stop();
}

static size_t flood_at_control;

static void note_control(struct timer *timer UNUSED)
{
	flood_at_control =
		((struct script *)list_first(&device.cqs, struct cq, link)->state)->handled;
}

static void lets_others_through_a_flood(void)
{
	struct timer control;

	start();

	struct script *quiet = reserve(CQ_RECEIVE, CQ_MIN_ENTRIES);
	struct script *flooded = reserve(CQ_RECEIVE, 100);

	add_entries(flooded, 1000000);
	run_passes(1);
	add_entries(quiet, 1);
	timer_init(&control, loop, note_control);
	timer_start(&control, 0);
	run_passes(1);
	CU_ASSERT_EQUAL(quiet->handled, 1);
	CU_ASSERT_EQUAL(flood_at_control, CQ_RECEIVE_BUDGET);
	CU_ASSERT_EQUAL(flooded->handled, 2 * (size_t)CQ_RECEIVE_BUDGET);
	stop();
}

static char order[3];

static void note_io(evutil_socket_t fd UNUSED, short what UNUSED, void *arg UNUSED)
{
	order[strlen(order)] = 'i';
}

static void note_timer(struct timer *timer UNUSED)
{
	order[strlen(order)] = 'c';
}

static void runs_control_events_before_io(void)
{
	struct timer control;
	int fd = eventfd(1, 0);

	start();
	event_base_once(loop->base, fd, EV_READ, note_io, NULL, NULL);
	timer_init(&control, loop, note_timer);
	timer_start(&control, 0);
	run_passes(2);
	CU_ASSERT_STRING_EQUAL(order, "ci");
	close(fd);
	stop();
}

static void grows_the_pool_and_takes_back(void)
{
	struct cq *unused;

	start();

	struct script *first = reserve(CQ_RECEIVE, CQ_MIN_ENTRIES - 10);

	CU_ASSERT_PTR_EQUAL(reserve(CQ_RECEIVE, 10), first);
	CU_ASSERT_PTR_NOT_EQUAL(reserve(CQ_SEND, 1), first);

	struct script *second = reserve(CQ_RECEIVE, CQ_MIN_ENTRIES + 1);

	REQUIRE(second != first && live_cqs == 3);
	cq_unreserve(first->cq, 10);
	CU_ASSERT_PTR_EQUAL(reserve(CQ_RECEIVE, 10), first);
	cq_unreserve(second->cq, CQ_MIN_ENTRIES + 1);
	CU_ASSERT_EQUAL(live_cqs, 2);
	CU_ASSERT_EQUAL(cq_reserve(&device, CQ_SEND, device.max_cq_entries + 1, &unused), -E2BIG);
	stop();
}

static int failure;
static char failure_reason[256];
static bool was_drained;
static unsigned int own_completions;

static void failed(struct qp *qp, int error, const char *reason)
{
	failure = error;
	memccpy(failure_reason, reason, 0, sizeof(failure_reason) - 1);
	qp_close(qp);
}

static void drained(struct qp *qp)
{
	was_drained = true;
	qp_release(qp);
}

static void own_done(struct cqe *cqe, const struct wc *wc)
{
	own_completions++;
	wr_retire(container_of(cqe, struct wr, cqe), wc);
}

static void open_qp(struct qp *qp, uint32_t send_depth, unsigned int requests)
{
	static const struct qp_handler handler = { .failed = failed, .drained = drained };

	start();
	*qp = (struct qp){ .provider = &scripted,
			   .handler = &handler,
			   .loop = loop,
			   .stall_timeout = 100 * SECOND,
			   .device = &device,
			   .established = true };
	qp_init(qp);
	device_hold(&device);
	REQUIRE(!qp_open(qp, send_depth, 4));
	CU_ASSERT_PTR_NOT_EQUAL(qp->send_cq, qp->receive_cq);
	posted_sends = send_doorbells = own_completions = 0;
	was_drained = false;
	while (requests--)
		wr_post(wr_create(qp, WR_SEND, own_done, NULL));
	run_passes(2);
}

static void complete_last(enum ibv_wc_status status)
{
	last_posted->cqe.done(&last_posted->cqe,
			      &(struct wc){ &last_posted->cqe, status, 0x51, 0, 0 });
	run_passes(10);
}

static void chains_posts_within_the_send_queue(void)
{
	struct qp qp;

	open_qp(&qp, 8, 20);
	CU_ASSERT(posted_sends == 8 && send_doorbells == 1);
	complete_last(IBV_WC_SUCCESS);
	CU_ASSERT(posted_sends == 9 && own_completions == 1);
	complete_last(IBV_WC_REM_ACCESS_ERR);
	CU_ASSERT_EQUAL(failure, -EIO);
	CU_ASSERT(strstr(failure_reason, "remote access error") && strstr(failure_reason, "0x51"));
	CU_ASSERT(was_drained && own_completions == 20);
	stop();
}

static void arms_a_send_cq_only_for_what_is_awaited(void)
{
	struct qp qp;

	open_qp(&qp, 8, 1);

	struct script *script = qp.send_cq->state;

	CU_ASSERT_FALSE(script->armed);
	add_entries(script, 1);
	while (!script->handled)
		loop_run_once(loop, true);
	qp.reads_free = 1;
	wr_post(wr_create(&qp, WR_READ, own_done, NULL));
	run_passes(2);
	CU_ASSERT(script->armed);
	qp_close(&qp);
	run_passes(10);
	stop();
}

static void takes_a_flush_for_no_error(void)
{
	struct qp qp;

	open_qp(&qp, 8, 1);
	complete_last(IBV_WC_WR_FLUSH_ERR);
	CU_ASSERT(failure == -ECONNRESET && was_drained);
	stop();
}

static void waits_to_hear_why_connecting_failed(void)
{
	struct qp qp;

	open_qp(&qp, 8, 1);
	qp.established = false;
	complete_last(IBV_WC_WR_FLUSH_ERR);
	CU_ASSERT_FALSE(qp.closing);
	qp_fail(&qp, -EPROTONOSUPPORT, "not MPA");
	run_passes(10);
	CU_ASSERT(failure == -EPROTONOSUPPORT && was_drained);
	stop();
}

static void frees_a_queue_pair_only_behind_its_entries(void)
{
	struct qp qp;

	open_qp(&qp, 8, 1);

	struct script *shared = reserve(CQ_SEND, 1);

	add_entries(shared, 1000000);
	qp_close(&qp);
	for (int pass = 0; pass < 100 && !was_drained; pass++)
		run_passes(1);
	CU_ASSERT(was_drained && shared->handled >= shared->cq->size);
	stop();
}

CU_TestInfo cases[] = {
	CASE(handles_an_entry_that_lands_before_the_arming),
	CASE(polls_in_batches_and_then_rests),
	CASE(loses_nothing_when_the_budget_is_spent),
	CASE(lets_others_through_a_flood),
	CASE(runs_control_events_before_io),
	CASE(grows_the_pool_and_takes_back),
	CASE(chains_posts_within_the_send_queue),
	CASE(arms_a_send_cq_only_for_what_is_awaited),
	CASE(takes_a_flush_for_no_error),
	CASE(waits_to_hear_why_connecting_failed),
	CASE(frees_a_queue_pair_only_behind_its_entries),
	CU_TEST_INFO_NULL,
};
