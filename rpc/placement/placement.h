/*
 * Direct placement for messages that somebody else encoded (RFC 8267): NFSv3, and NFSv4.0 to 4.2.
 * Nothing is copied, allocated or referenced. A message that these rules cannot read has no direct
 * items and no bound on its reply, so it travels as a Long Call or a Long Reply.
 */
#pragma once

#include "rpc/header.h"

/*
 * Sets the message, reply_max and sinks of @out, for sending @call on an RDMA connection that
 * receives @inline_size bytes inline. It asks only for what Linux's server gets right: at most one
 * Read chunk, at most one Write chunk, and never a Write chunk together with a Reply chunk.
 */
void placement_prepare_call(const struct rpc_call_header *header, const struct span *call,
			    uint32_t inline_size, struct xprt_call *out);

/*
 * Makes @reply from the outcome of @call, with its placed items back in their places, and with at
 * least the first @write_chunks eligible items marked as direct. False if what was placed
 * contradicts the rest.
 */
bool placement_split_reply(const struct rpc_call_header *header, const struct xprt_call *call,
			   unsigned int write_chunks, struct message *reply);
