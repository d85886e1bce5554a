/* Forwarding to upstream servers, as the rest of the daemon sees it. Call on the main thread. */
#pragma once

#include "config/services.h"
#include "rpc/server.h"

struct gateway_options {
	/* Running, with indexes from 0, from before gateway_create() until after gateway_destroy().
	 */
	struct loop *const *loops;
	unsigned int loop_count;
	struct xprt_options xprt; /* for upstream connections; the URL gives the kind */
	/* Our own listeners, so that a route back to them is refused. NULL for one that is off. */
	const union address *tcp_address;
	const union address *rdma_address;
};

/* Failures are logged, with their cause and remedy. */
struct gateway *gateway_create(const struct gateway_options *options);
/* Once every client connection has closed. */
void gateway_destroy(struct gateway *gateway);

/* One generation of routes. It changes nothing until its table is served. */
struct gateway_routes *gateway_routes_create(struct gateway *gateway,
					     const struct route_config *routes, unsigned int count,
					     const struct rpc_program *const *local,
					     unsigned int local_count);
/* The @local programs together with the forwarded ones. */
const struct rpc_table *gateway_routes_table(const struct gateway_routes *routes);
/* Once no loop serves its table. Upstream connections that the next generation wants go on. */
void gateway_routes_destroy(struct gateway_routes *routes);
