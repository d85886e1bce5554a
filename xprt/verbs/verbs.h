/* What the parts of the verbs provider share. The operations are those of struct provider. */
#pragma once

#include "xprt/engine/qp.h"
#include "xprt/verbs/channel.h"

#include <errno.h>

struct verbs_device {
	struct device base;
	struct adapter *adapter;
	struct ibv_pd *pd;
	/* The one peer that may use this domain, or AF_UNSPEC if all share it. */
	union address tenant;
	bool exclusive; /* to the connection that it was made for */
	struct ibv_comp_channel *completions;
	struct event completions_ready;
	bool iwarp;
	bool siw;
	unsigned int invalidated_flags; /* of a Receive whose Send invalidated a key */
	struct list idle_windows;
};

struct verbs_region {
	struct region base;
	struct ibv_mr *mr;
};

struct endpoint {
	struct cm_handler handler;
	struct rdma_cm_id *id;
	struct qp *qp;
	struct channel *channel;
	struct verbs_device *device;
	struct alarm alarm;
	struct task introduce;
	bool unanswered; /* a request to connect that is neither accepted nor rejected */
	uint32_t max_inline;
	bool cannot_invalidate; /* the driver has refused a Send with Invalidate */
	struct list windows;	/* those that are open */
	struct wr *sinks;	/* the Reads that hold a registration, in scratch.pointer */

	/* The peer's request. */
	struct qp_params request;
	uint8_t private_data[UINT8_MAX];
};

static inline struct verbs_device *verbs_device_of(struct device *device)
{
	return container_of(device, struct verbs_device, base);
}

/* Some drivers return an errno value, others its negative; some fail and set no errno. */
static inline int verbs_error(int error)
{
	return error ? -abs(error) : -EIO;
}

/* listener.c */
int verbs_listen(struct listener *owner);
void verbs_unlisten(struct listener *owner);

/* endpoint.c */
/* Takes the id of a CONNECT_REQUEST. Returns NULL if it had to reject it. */
struct endpoint *endpoint_from_request(const struct rdma_cm_event *event);
void verbs_reject(void *endpoint);
int verbs_adopt(struct qp *qp, void *endpoint);
int verbs_resolve(struct qp *qp);
int verbs_create_queues(struct qp *qp);
int verbs_establish(struct qp *qp, const struct qp_params *params);
void verbs_destroy(struct qp *qp);

/* device.c */
/* The view of @context's device that @qp may use, with a reference for device_put(). */
int verbs_hold_device(const struct qp *qp, struct ibv_context *context,
		      struct verbs_device **device);
void verbs_close_device(struct device *base);

/* cq.c */
int verbs_open_completions(struct verbs_device *device, struct loop *loop);
void verbs_close_completions(struct verbs_device *device);
int verbs_create_cq(struct cq *cq);
void verbs_destroy_cq(struct cq *cq);
int verbs_arm_cq(struct cq *cq);
struct ibv_cq *verbs_cq_of(const struct cq *cq);

/* memory.c */
int verbs_register_slab(struct device *base, const struct slab *slab, struct region **result);
void verbs_deregister(struct region *base);
/*
 * Registers just @span, which costs a system call, for work requests to find at @address.
 * NULL, with errno set, on failure.
 */
struct ibv_mr *verbs_register_span(struct verbs_device *device, const struct span *span,
				   uint64_t address, unsigned int access);

/* owner.c */
/* For qp->other_user, once @qp has both its addresses. Or -errno. */
int verbs_peer_is_other_user(const struct qp *qp);
/* Binds @id to a low port, if @peer is this host and the process may. */
void verbs_show_privilege(struct rdma_cm_id *id, const union address *peer);

/* post.c */
int verbs_post_send(struct qp *qp, struct wr *chain);
int verbs_post_receive(struct qp *qp, struct rep *chain);
int verbs_poll_cq(struct cq *cq, struct wc *wc, int max);
/* When the queue pair is gone, for the Reads that have not completed. */
void verbs_close_sinks(struct endpoint *endpoint);

/* window.c */
int verbs_open_window(struct qp *qp, const struct span *span, struct region *region,
		      enum window_access access, struct window **result);
void verbs_close_window(struct qp *qp, struct window *base);
void verbs_describe_bind(const struct window *base, struct ibv_send_wr *request);
/* A device may refuse to destroy a queue pair that still has windows bound to it. */
void verbs_revoke_windows(struct endpoint *endpoint);
void verbs_free_idle_windows(struct verbs_device *device);
