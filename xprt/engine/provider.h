/*
 * The seam between RPC-over-RDMA and whatever speaks RDMA. It is shaped like verbs.
 *
 * Every work request is signalled. The layer above counts send queue slots and Reads in flight,
 * and never relies on a flush: once an endpoint is destroyed and its CQs have been polled past
 * that moment, it completes what is outstanding by itself.
 */
#pragma once

#include "xprt/base/address.h"
#include "xprt/engine/span.h"

#include <infiniband/verbs.h>

struct cq;
struct qp;

/* After a failure only cqe, status and vendor_err mean anything. */
struct wc {
	struct cqe *cqe;
	enum ibv_wc_status status;
	uint32_t vendor_err;
	uint32_t len;	      /* of a Receive */
	uint32_t invalidated; /* the key that the Send invalidated, or 0 */
};

/* Embedded in whatever was posted; its address is the work request's id. */
struct cqe {
	void (*done)(struct cqe *cqe, const struct wc *wc);
};

/* One protection domain of a device, on one loop. It lasts as long as it has queue pairs. */
struct device {
	const struct provider *provider;
	char name[64];
	uint32_t max_cq_entries;
	uint32_t max_queue_depth;
	uint32_t max_send_spans;
	uint32_t max_reads_out; /* our Reads in flight, for each queue pair */
	uint32_t max_reads_in;	/* the peer's */
	bool invalidatable;	/* its windows are real ones, which a peer's Send can invalidate */

	/* Set up by device_add(). */
	struct loop *loop;
	struct list link; /* on loop->devices */
	struct list cqs;
	struct list regions;
	struct list spares; /* tasks, each of which gives up memory that is pinned only for speed */
	unsigned int users;
};

/* A slab as one device knows it. */
struct region {
	uint32_t lkey;

	/* For device.c. */
	struct pin pin;
	struct list device_link;
	struct device *device;
};

enum window_access {
	WINDOW_READ,
	WINDOW_WRITE
};

/* Memory that the peer of one queue pair may reach. */
struct window {
	uint32_t rkey;
	uint64_t offset; /* of its first byte, on the wire */
	/* It takes a WR_BIND to open, and a WR_INVALIDATE or the peer's Send to shut. */
	bool bound;
	/*
	 * A software device takes a span with no data for WINDOW_WRITE. It then allocates this when
	 * the first Write arrives, and holds it until the window is closed.
	 */
	struct buf *late_buffer;
};

enum wr_opcode {
	WR_SEND,
	WR_SEND_INVALIDATE,
	WR_WRITE,
	WR_READ,
	WR_BIND,
	WR_INVALIDATE
};

#define WR_MAX_SPANS 4

struct wr {
	struct cqe cqe;
	struct wr *next; /* in a chain that is being posted; afterwards the provider's */
	enum wr_opcode opcode;
	unsigned int span_count; /* at most 1 for a Write or a Read */
	struct span spans[WR_MAX_SPANS];
	uint32_t lkeys[WR_MAX_SPANS];
	uint32_t rkey; /* the target of a Write or a Read, or what a Send invalidates */
	uint64_t remote_offset;
	struct window *window;
	union {
		uint64_t number;
		void *pointer;
	} scratch; /* the provider's */

	/* For the layers above. */
	struct list link;
	struct qp *qp;
	void *owner;
	bool posted;
	bool awaited;
};

/* One posted Receive. */
struct rep {
	struct cqe cqe;
	struct rep *next; /* as in struct wr */
	struct buf *buf;
	uint32_t size;
	uint32_t lkey;

	/* For the layers above. */
	struct list link;
	struct qp *qp;
};

/* What one side tells the other when they connect. The depths are always the local view. */
struct qp_params {
	const void *private_data;
	size_t private_len;
	uint32_t reads_out;
	uint32_t reads_in;
};

struct listener {
	struct loop *loop;
	union address address; /* the provider writes back the one it got */
	/* Takes @endpoint, to adopt() on any loop or to reject(). */
	void (*incoming)(struct listener *listener, void *endpoint, const union address *peer);
	void *state; /* the provider's */
};

/*
 * A provider tells of progress through the qp_report_*() and cq_notify() functions, on the queue
 * pair's loop, and never from inside one of these operations; qp_fail() it may call anywhere.
 */
struct provider {
	const char *name;
	/*
	 * Its device is software on a socket: it pins nothing, takes spans that have no buffer, and
	 * gets a Receive from qp_demand_receive() as each Send arrives.
	 */
	bool software;

	int (*listen)(struct listener *listener);
	void (*unlisten)(struct listener *listener);
	/* Any thread. */
	void (*reject)(void *endpoint);

	/* Either sets qp->endpoint and leads to qp_report_device(). A failed adopt() rejects. */
	int (*adopt)(struct qp *qp, void *endpoint);
	int (*resolve)(struct qp *qp);
	/* With the depths and the CQs that are in @qp. */
	int (*create_queues)(struct qp *qp);
	/* Accepts or connects, which leads to qp_report_established(). */
	int (*establish)(struct qp *qp, const struct qp_params *params);
	/* At any stage. On return it touches none of @qp's memory, and reports nothing more. */
	void (*destroy)(struct qp *qp);

	/* One doorbell for the chain. Any failure ends the connection. */
	int (*post_send)(struct qp *qp, struct wr *chain);
	int (*post_receive)(struct qp *qp, struct rep *chain);

	/* Sets cq->state, for cq->size entries on cq->device. */
	int (*create_cq)(struct cq *cq);
	void (*destroy_cq)(struct cq *cq);
	/* Returns how many it stored. If it takes new messages from a device: loop->arrivals++. */
	int (*poll_cq)(struct cq *cq, struct wc *wc, int max);
	/* Asks for one cq_notify(), when the next new entry comes. */
	int (*arm_cq)(struct cq *cq);

	/* For local access, and for windows to be bound to. Unused if the device is software. */
	int (*register_slab)(struct device *device, const struct slab *slab,
			     struct region **region);
	void (*deregister)(struct region *region);

	/* @region holds @span. It is NULL if that has no buffer, or no window is bound to it. */
	int (*open_window)(struct qp *qp, const struct span *span, struct region *region,
			   enum window_access access, struct window **window);
	/*
	 * On return the peer cannot reach the memory. A bound window has been invalidated, or else
	 * qp->endpoint has been destroyed and is NULL. qp->device is still valid.
	 */
	void (*close_window)(struct qp *qp, struct window *window);

	/* Frees a device whose CQs and regions are gone. */
	void (*close_device)(struct device *device);
};
