/*
 * Calls to programs that are found through rpcbind: our statd, and the statd and lock manager of
 * each client. Connections are kept for a while. A call is sent at most once.
 */
#pragma once

#include "daemon/nfs/locks/manager.h"
#include "rpc/client.h"

#define REMOTES_MAX 1024

struct remote_program {
	union address host;
	union address source; /* where to call from; AF_UNSPEC for anywhere */
	uint32_t number;
	uint32_t version;
};

struct remote_call {
	uint32_t procedure;
	xdrproc_t encode;
	void *args;	  /* needed until done() */
	xdrproc_t decode; /* NULL to pass over the result */
	void *result;	  /* what it points into is gone by done() */
	uint64_t timeout; /* from when it is sent */
	/* Never from inside these functions. @error is as for a look-up of rpcbind. */
	void (*done)(struct remote_call *call, int error);
	bool sent; /* so it may have arrived, whatever the error */

	/* Private. */
	struct list link;
	struct remote *remote;
	struct rpc_call rpc;
};

/* On failure, with -EAGAIN past the limit or when stopping, done() does not come. */
int remote_call(struct locks *locks, const struct remote_program *program,
		struct remote_call *call);
/* Before done(). True if it had not been sent; then it never is, and done() does not come. */
bool remote_withdraw(struct remote_call *call);

/* Their calls fail soon. */
void remotes_close(struct locks *locks);
