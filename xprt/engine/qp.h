/*
 * A queue pair on any provider: it batches posts, keeps within the send queue and the Read depth,
 * and sees to it that every work request completes exactly once, however the connection ends.
 */
#pragma once

#include "xprt/engine/cq.h"
#include "xprt/engine/watch.h"

struct qp_handler {
	/* Time for qp_open(), Receives and qp_establish(). @peer is NULL when we connect. */
	void (*device_known)(struct qp *qp, const struct qp_params *peer);
	/* @peer is NULL when we accept. */
	void (*established)(struct qp *qp, const struct qp_params *peer);
	/* A software device has a Send in hand: post a Receive for it, if the peer is owed one. */
	void (*receive_wanted)(struct qp *qp);
	/* The connection is lost: call qp_close(). May come from inside any call on @qp. */
	void (*failed)(struct qp *qp, int error, const char *reason);
	/*
	 * After qp_close(): everything posted has completed. Close the windows, then
	 * qp_release().
	 */
	void (*drained)(struct qp *qp);
};

struct qp {
	const struct provider *provider;
	const struct qp_handler *handler;
	struct loop *loop;
	bool passive;
	union address peer;
	uint8_t traffic_class;
	bool privileged_port; /* as in struct xprt_options */
	bool one_server;      /* likewise */
	uint64_t stall_timeout;
	bool crc; /* wanted; once established, the provider says whether it is in use */

	/* The provider's to set, by the time of qp_report_device(). */
	void *endpoint;
	union address local;
	bool other_user; /* the peer is an ordinary user of this host, and not the one we run as */

	/* Valid for create_queues(). */
	struct device *device;
	struct cq *send_cq;
	struct cq *receive_cq;
	uint32_t send_depth;
	uint32_t receive_depth;

	/* Private. */
	bool established;
	bool closing;
	uint32_t send_free;
	uint32_t reads_free;
	struct list waiting; /* work requests not yet posted */
	struct list posted;
	struct list new_receives;
	struct list receives;
	struct watch stall;
	struct task flush;
	struct cq_barrier barrier; /* each step of closing */
};

/* For providers. @peer need only last for the call. */
void qp_report_device(struct qp *qp, struct device *device, const struct qp_params *peer);
void qp_report_established(struct qp *qp, const struct qp_params *peer);
/* Returns NULL if the peer has sent more than it may. */
struct rep *qp_demand_receive(struct qp *qp);
/* Tells the owner of the first failure of @qp. @error is as for xprt_handler.closed(). */
void qp_fail(struct qp *qp, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* For owners. Fill in the first group of fields, call qp_init(), then adopt() or resolve(). */
void qp_init(struct qp *qp);
int qp_open(struct qp *qp, uint32_t send_depth, uint32_t receive_depth);
int qp_establish(struct qp *qp, const struct qp_params *params);
/* Leads to drained(), never from inside this call. */
void qp_close(struct qp *qp);
void qp_release(struct qp *qp);

typedef void cqe_done(struct cqe *cqe, const struct wc *wc);

/* Returns NULL, having failed @qp, if memory is short or @qp is closing. */
struct wr *wr_create(struct qp *qp, enum wr_opcode opcode, cqe_done *done, void *owner);
/* Holds the span's buffer until the request is retired. */
void wr_add_span(struct wr *wr, const struct span *span);
/* It is posted in order, at the end of a pass. Its done() always comes, and calls wr_retire(). */
void wr_post(struct wr *wr);
/* Gives back the slot and frees @wr. Returns whether it succeeded; if not, @qp has failed. */
bool wr_retire(struct wr *wr, const struct wc *wc);
/* A done() for requests that need nothing else. */
cqe_done wr_forget;

/* Posts a Receive of @size bytes, ahead of the pass's sends. Returns false if @qp has failed. */
bool rep_post(struct qp *qp, uint32_t size, cqe_done *done);
/* Frees @rep. Returns its buffer, for the caller to put, or NULL if the Receive failed. */
struct buf *rep_retire(struct rep *rep, const struct wc *wc);

/* Opens @span to the peer, in time for whatever is posted next. NULL if that fails @qp. */
struct window *qp_expose(struct qp *qp, const struct span *span, enum window_access access);
/* Finishes with a window that is not bound, or is invalidated, or whose queue pair has drained. */
void qp_close_window(struct qp *qp, struct window *window);
