/*
 * A client's connection and the upstream connection that stands in for it, both on the client's
 * loop. Until the upstream has been reached, calls wait. From then on the two end together, and it
 * is for the client to send again what was not answered.
 */
#pragma once

#include "daemon/gateway/dial.h"

/* From a handler: sends @request on, and ends it with the upstream's reply. */
void link_forward(struct rpc_request *request, const struct destination *destination);

/* Whether @client may call @upstream: with @call, or with anything at all if that is NULL. */
typedef bool link_judge(const struct upstream *upstream, const struct xprt *client,
			const struct rpc_call_header *call);

/* On the loop of @links: closes, at both ends, those that are or hold what is not allowed. */
void links_review(struct list *links, link_judge *allowed);
