/* Running a program's XDR routine so that rpcrdma_xdr_direct() works inside it. */
#pragma once

#include "rpc/stream.h"

struct body {
	xdrproc_t routine; /* NULL for void */
	void *object;
	/* For decoding: where the next direct items must end up, however they arrived. */
	const struct span *buffers;
	unsigned int buffer_count;
};

/* @xdr is a struct rpc_stream's. */
bool_t xdr_body(XDR *xdr, struct body *body);
