/* One call's way across the gateway and its reply's way back, in the buffers they arrived in. */
#pragma once

#include "rpc/server.h"

/*
 * Fills in all of @call but done(), to carry @request on @upstream, which is connected.
 * @call must last until the request ends.
 */
void relay_prepare(const struct rpc_request *request, const struct xprt *upstream,
		   struct xprt_call *call);
/* From done(): ends @request. False if it got no answer, and so the client must be closed. */
bool relay_finish(struct rpc_request *request, struct xprt_call *call, int status);

/* Passes a reverse-direction call to @client, which is NULL if it has gone, and the reply back. */
void relay_callback(struct xprt_request *request, struct xprt *client);
