#include "xprt/engine/qp.h"

#include "xprt/engine/device.h"
#include "xprt/engine/quota.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void qp_fail(struct qp *qp, int error, const char *format, ...)
{
	char reason[256];
	va_list args;

	if (qp->closing)
		return;
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	qp->handler->failed(qp, error, reason);
}

static bool check(struct qp *qp, int rc, const char *action)
{
	if (rc)
		qp_fail(qp, rc, "cannot %s: %s", action, strerror(-rc));
	return !rc;
}

static bool completed_well(struct qp *qp, const struct wc *wc)
{
	/* While we connect, the provider is about to say why that failed. */
	if (wc->status == IBV_WC_WR_FLUSH_ERR && !qp->passive && !qp->established)
		return false;
	/* A flush only echoes an earlier failure, or the peer's disconnection. */
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		qp_fail(qp, -ECONNRESET, "the connection ended");
	else if (wc->status != IBV_WC_SUCCESS)
		qp_fail(qp, -EIO, "a work request failed: %s (vendor code %#x)",
			ibv_wc_status_str(wc->status), wc->vendor_err);
	return wc->status == IBV_WC_SUCCESS;
}

static bool find_region(struct qp *qp, const struct buf *buf, struct region **region)
{
	*region = NULL;
	if (qp->provider->software || !buf)
		return true;
	return check(qp, device_region(qp->device, buf, region),
		     "register memory (see the locked-memory limit)");
}

static uint32_t local_key(struct qp *qp, const struct buf *buf)
{
	struct region *region;

	return find_region(qp, buf, &region) && region ? region->lkey : 0;
}

/* Sending */

struct wr *wr_create(struct qp *qp, enum wr_opcode opcode, cqe_done *done, void *owner)
{
	if (qp->closing)
		return NULL;

	struct wr *wr = freelist_get(&qp->loop->objects[LOOP_WR], sizeof(*wr));

	if (!wr) {
		check(qp, -ENOMEM, "make a work request");
		return NULL;
	}
	wr->cqe.done = done;
	wr->opcode = opcode;
	wr->span_count = 0;
	wr->rkey = 0;
	wr->remote_offset = 0;
	wr->window = NULL;
	wr->qp = qp;
	wr->owner = owner;
	wr->posted = false;
	return wr;
}

void wr_add_span(struct wr *wr, const struct span *span)
{
	wr->lkeys[wr->span_count] = local_key(wr->qp, buf_hold(span->buf));
	wr->spans[wr->span_count++] = *span;
}

void wr_post(struct wr *wr)
{
	list_append(&wr->qp->waiting, &wr->link);
	loop_flush_later(wr->qp->loop, &wr->qp->flush);
}

bool wr_retire(struct wr *wr, const struct wc *wc)
{
	struct qp *qp = wr->qp;

	if (qp->posted.next == &wr->link)
		watch_progress(&qp->stall);
	list_remove(&wr->link);
	if (wr->posted)
		cq_fulfil(qp->send_cq, wr->awaited);
	if (wr->posted && !qp->closing) {
		qp->send_free++;
		qp->reads_free += wr->opcode == WR_READ;
		watch_set_waiting(&qp->stall, !list_empty(&qp->posted));
		if (!list_empty(&qp->waiting))
			loop_flush_later(qp->loop, &qp->flush);
	}
	for (unsigned int i = 0; i < wr->span_count; i++)
		buf_put(wr->spans[i].buf);
	freelist_put(&qp->loop->objects[LOOP_WR], wr, sizeof(*wr));
	return completed_well(qp, wc);
}

void wr_forget(struct cqe *cqe, const struct wc *wc)
{
	wr_retire(container_of(cqe, struct wr, cqe), wc);
}

static bool holds_up_others(const struct wr *wr)
{
	for (unsigned int i = 0; i < wr->span_count; i++)
		if (wr->spans[i].buf && wr->spans[i].buf->size > QUOTA_FREE_SIZE)
			return true;
	return wr->opcode == WR_READ || wr->opcode == WR_INVALIDATE;
}

static void post_sends(struct qp *qp)
{
	struct wr *chain = NULL;
	struct wr **tail = &chain;

	list_for_each_safe(wr, &qp->waiting, struct wr, link) {
		if (!qp->send_free || (wr->opcode == WR_READ && !qp->reads_free)) {
			qp->loop->stats.send_queue_waits++;
			break;
		}
		qp->send_free--;
		qp->reads_free -= wr->opcode == WR_READ;
		wr->posted = true;
		wr->awaited = !qp->send_free || holds_up_others(wr);
		cq_expect(qp->send_cq, wr->awaited);
		list_remove(&wr->link);
		list_append(&qp->posted, &wr->link);
		*tail = wr;
		tail = &wr->next;
	}
	*tail = NULL;
	if (!chain)
		return;
	qp->loop->stats.doorbells++;
	watch_set_waiting(&qp->stall, true);
	check(qp, qp->provider->post_send(qp, chain), "post to the send queue");
}

/* Receiving */

bool rep_post(struct qp *qp, uint32_t size, cqe_done *done)
{
	if (qp->closing)
		return false;

	struct buf *buf = buf_alloc(qp->loop, size);
	struct rep *rep = buf ? freelist_get(&qp->loop->objects[LOOP_REP], sizeof(*rep)) : NULL;

	if (!rep) {
		buf_put(buf);
		return check(qp, -ENOMEM, "make a Receive");
	}
	rep->cqe.done = done;
	rep->buf = buf;
	rep->size = size;
	rep->lkey = local_key(qp, buf);
	rep->qp = qp;
	list_append(&qp->new_receives, &rep->link);
	if (!qp->provider->software)
		loop_flush_later(qp->loop, &qp->flush);
	return !qp->closing;
}

struct buf *rep_retire(struct rep *rep, const struct wc *wc)
{
	struct qp *qp = rep->qp;
	struct buf *buf = rep->buf;

	list_remove(&rep->link);
	freelist_put(&qp->loop->objects[LOOP_REP], rep, sizeof(*rep));
	if (completed_well(qp, wc))
		return buf;
	buf_put(buf);
	return NULL;
}

struct rep *qp_demand_receive(struct qp *qp)
{
	qp->handler->receive_wanted(qp);

	struct rep *rep = list_pop(&qp->new_receives, struct rep, link);

	if (rep)
		list_append(&qp->receives, &rep->link);
	return rep;
}

static void post_receives(struct qp *qp)
{
	struct rep *chain = list_first(&qp->new_receives, struct rep, link);

	if (!chain)
		return;
	list_for_each(rep, &qp->new_receives, struct rep, link)
		rep->next = list_next(&qp->new_receives, rep, link);
	list_splice(&qp->receives, &qp->new_receives);
	qp->loop->stats.doorbells++;
	check(qp, qp->provider->post_receive(qp, chain), "post to the receive queue");
}

/* Receives go first: a Send may carry the credit that invites the peer to use them. */
static void flush(struct task *task)
{
	struct qp *qp = container_of(task, struct qp, flush);

	if (!qp->closing)
		post_receives(qp);
	if (!qp->closing && qp->established)
		post_sends(qp);
}

/* Windows */

struct window *qp_expose(struct qp *qp, const struct span *span, enum window_access access)
{
	/* Without real windows the span is registered by itself, and its slab need not be. */
	const struct buf *bound_to = qp->device->invalidatable ? span->buf : NULL;
	struct region *region;
	struct window *window;

	if (qp->closing || !find_region(qp, bound_to, &region) ||
	    !check(qp, qp->provider->open_window(qp, span, region, access, &window),
		   "open memory to the peer"))
		return NULL;
	qp->loop->stats.regions++;

	struct wr *bind = window->bound ? wr_create(qp, WR_BIND, wr_forget, NULL) : NULL;

	if (bind) {
		bind->window = window;
		wr_post(bind);
	}
	return window;
}

void qp_close_window(struct qp *qp, struct window *window)
{
	qp->loop->stats.regions--;
	qp->provider->close_window(qp, window);
}

/* Connecting */

void qp_report_device(struct qp *qp, struct device *device, const struct qp_params *peer)
{
	device_hold(device);
	qp->device = device;
	if (!qp->closing)
		qp->handler->device_known(qp, peer);
}

static int make_queues(struct qp *qp)
{
	int rc = qp->send_cq ? 0 : cq_reserve(qp->device, CQ_SEND, qp->send_depth, &qp->send_cq);

	if (!rc && !qp->receive_cq)
		rc = cq_reserve(qp->device, CQ_RECEIVE, qp->receive_depth, &qp->receive_cq);
	return rc ? rc : qp->provider->create_queues(qp);
}

int qp_open(struct qp *qp, uint32_t send_depth, uint32_t receive_depth)
{
	qp->send_depth = send_depth;
	qp->send_free = send_depth;
	qp->receive_depth = receive_depth;

	int rc = make_queues(qp);

	/* An adapter pins its queues too. */
	if (rc == -ENOMEM && !qp->provider->software) {
		device_make_room(qp->device);
		rc = make_queues(qp);
	}
	return rc;
}

int qp_establish(struct qp *qp, const struct qp_params *params)
{
	qp->reads_free = params->reads_out;
	post_receives(qp);
	return qp->closing ? -ECONNRESET : qp->provider->establish(qp, params);
}

void qp_report_established(struct qp *qp, const struct qp_params *peer)
{
	if (qp->closing || qp->established)
		return;
	qp->established = true;
	loop_flush_later(qp->loop, &qp->flush);
	qp->handler->established(qp, peer);
}

static void stalled(struct watch *watch)
{
	struct qp *qp = container_of(watch, struct qp, stall);
	bool reading = list_first(&qp->posted, struct wr, link)->opcode == WR_READ;

	qp_fail(qp, -ETIMEDOUT,
		reading ? "the peer does not answer an RDMA Read"
			: "the peer does not take what we send");
}

/* Closing */

static void fail_outstanding(struct task *task)
{
	struct qp *qp = container_of(task, struct qp, barrier.task);
	struct wc flushed = { .status = IBV_WC_WR_FLUSH_ERR };
	struct wr *wr;
	struct rep *rep;

	list_splice(&qp->posted, &qp->waiting);
	while ((wr = list_pop(&qp->posted, struct wr, link)))
		wr->cqe.done(flushed.cqe = &wr->cqe, &flushed);
	list_splice(&qp->receives, &qp->new_receives);
	while ((rep = list_pop(&qp->receives, struct rep, link)))
		rep->cqe.done(flushed.cqe = &rep->cqe, &flushed);
	task_cancel(&qp->flush);
	qp->handler->drained(qp);
}

/* Entries of a destroyed queue pair may linger in its shared CQs. */
static void after_draining(struct qp *qp, struct cq *cq, void (*next)(struct task *task))
{
	task_init(&qp->barrier.task, next);
	if (cq)
		cq_barrier(cq, &qp->barrier);
	else
		loop_defer(qp->loop, &qp->barrier.task);
}

static void drain_receives(struct task *task)
{
	struct qp *qp = container_of(task, struct qp, barrier.task);

	after_draining(qp, qp->receive_cq, fail_outstanding);
}

static void destroy_endpoint(struct task *task)
{
	struct qp *qp = container_of(task, struct qp, barrier.task);

	if (qp->endpoint)
		qp->provider->destroy(qp);
	qp->endpoint = NULL;
	after_draining(qp, qp->send_cq, drain_receives);
}

void qp_close(struct qp *qp)
{
	if (qp->closing)
		return;
	qp->closing = true;
	watch_stop(&qp->stall);
	after_draining(qp, NULL, destroy_endpoint);
}

void qp_release(struct qp *qp)
{
	if (qp->send_cq)
		cq_unreserve(qp->send_cq, qp->send_depth);
	if (qp->receive_cq)
		cq_unreserve(qp->receive_cq, qp->receive_depth);
	if (qp->device)
		device_put(qp->device);
	qp->device = NULL;
}

void qp_init(struct qp *qp)
{
	list_init(&qp->waiting);
	list_init(&qp->posted);
	list_init(&qp->new_receives);
	list_init(&qp->receives);
	watch_init(&qp->stall, qp->loop, qp->stall_timeout, stalled);
	task_init(&qp->flush, flush);
}
