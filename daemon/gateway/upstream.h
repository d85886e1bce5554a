/* A server that routes lead to. Generations share it, which is how a reload keeps connections. */
#pragma once

#include "daemon/gateway/state.h"
#include "rpc/client.h"

#include <stdatomic.h>

struct upstream {
	/* Not for the loops. */
	struct list link;
	unsigned int users;

	struct gateway *gateway;
	enum xprt_kind kind;
	union address addresses[RPC_CLIENT_MAX_ADDRESSES];
	unsigned int address_count;
	bool proxy_protocol;
	bool on_this_host;
	atomic_bool down; /* as the log last had it */
	char url[];
};

/* Not on a loop, since it may block to look up a name. Logs why it returns NULL. */
struct upstream *upstream_get(struct gateway *gateway, const struct route_config *route);
/* Likewise. Before the last one, every link to it must have been cut. Accepts NULL. */
void upstream_put(struct upstream *upstream);

/* From any loop. An outage gets one line at each end, however many clients wait through it. */
void upstream_failed(struct upstream *upstream, const union address *address, int error);
void upstream_answered(struct upstream *upstream);
