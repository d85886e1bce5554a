/*
 * Forwarding to upstream servers, as the rest of the daemon sees it. These functions may block.
 * Call one at a time, and never on one of the loops.
 */
#pragma once

#include "config/services.h"
#include "rpc/server.h"

struct gateway_options {
	/* Indexed from 0, and running from before gateway_create() until it is destroyed. */
	struct loop *const *loops;
	unsigned int loop_count;
	struct xprt_options xprt; /* for upstream connections; the URL gives the kind */
	/* Our own listeners, so that a route back to them is refused. NULL for one that is off. */
	const union address *tcp_address;
	const union address *rdma_address;
};

/* Here and below, a failure gives NULL, and is logged with its cause and remedy. */
struct gateway *gateway_create(const struct gateway_options *options);
/* Once every client connection has closed. */
void gateway_destroy(struct gateway *gateway);

/* One generation of routes. It changes nothing until its table is served. */
struct gateway_routes *gateway_routes_create(struct gateway *gateway,
					     const struct route_config *configs, unsigned int count,
					     const struct rpc_program *const *local,
					     unsigned int local_count);
/* The @local programs together with the forwarded ones. */
const struct rpc_table *gateway_routes_table(const struct gateway_routes *routes);
/*
 * Those of them to list with this host's rpcbind. An upstream on this host lists its programs
 * itself, and clients must go on finding its MOUNT and NLM there.
 */
const struct rpc_table *gateway_routes_advertised(const struct gateway_routes *routes);
/*
 * Once no loop serves its table. Upstream connections that another generation allows go on; the
 * others are closed, with their clients. Accepts NULL.
 */
void gateway_routes_destroy(struct gateway_routes *routes);
