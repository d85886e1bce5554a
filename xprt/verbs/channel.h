/* A loop's source of control events: the connection manager's, and those of the devices. */
#pragma once

#include "xprt/engine/loop.h"
#include "xprt/verbs/adapter.h"

#include <rdma/rdma_cma.h>

/* What the context of an rdma_cm_id points to. */
struct cm_handler {
	/* @event is a copy and has been acknowledged, so this may destroy or move the id. */
	void (*event)(struct cm_handler *handler, const struct rdma_cm_event *event);
};

struct channel {
	struct rdma_event_channel *cm;
	struct alarm_queue alarms;

	/* Private. */
	struct list link;
	struct loop *loop;
	unsigned int users;
	struct event cm_ready;
	struct event adapters_ready;
	struct event alarms_ready;
};

/* The one channel of @loop, which lasts while it has users. Call both on that loop. */
int channel_get(struct loop *loop, struct channel **result);
void channel_put(struct channel *channel);

/*
 * Moves an id that is not yet accepted, and so has no events, to a channel that is never closed.
 * There it can wait for another loop even if its listener's channel goes.
 */
int channel_park(struct rdma_cm_id *id);
