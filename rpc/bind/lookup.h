/* Asks a host's rpcbind for the TCP port of a program. Runs on one loop, and never blocks. */
#pragma once

#include "rpc/client.h"

#define RPCBIND_PORT 111

struct rpcbind_lookup {
	union address host; /* its port is rpcbind's, or 0 for RPCBIND_PORT */
	uint32_t program;
	uint32_t version;
	uint64_t timeout;
	/*
	 * Called exactly once, never from inside these functions; it may free or reuse @lookup.
	 * @port is above 0, or else -ENOENT if the program is not listed, -EPROTO for an answer
	 * that makes no sense, or as rpc_call.error (-ECONNREFUSED if no rpcbind runs there).
	 */
	void (*done)(struct rpcbind_lookup *lookup, int port);

	/* Private. */
	struct rpc_client *client;
	struct rpc_call call;
};

/* Returns 0, or -ENOMEM and then done() does not come. */
int rpcbind_lookup_start(struct loop *loop, struct rpcbind_lookup *lookup);
/* Before done(), which then comes soon. */
void rpcbind_lookup_cancel(struct rpcbind_lookup *lookup);
