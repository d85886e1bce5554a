/* What the asynchronous interface and the libtirpc handles both start from. */
#pragma once

#include "rpc/client.h"

#define LIBRARY_MAX_CONNECTIONS 1024
/* As in the stubs that rpcgen writes. */
#define LIBRARY_TIMEOUT (25 * SECOND)
/* The most that arguments or results can take, whatever header goes before them. */
#define LIBRARY_MAX_BODY (MESSAGE_MAX_SIZE - KIB)

/* Makes a loop for the provider called @provider, and sets @options to suit it. */
int library_open(const char *provider, struct xprt_options *options, struct loop **loop);

/* Sets the addresses and the kind of transport. Fails with -EINVAL, or -ENXIO for a bad name. */
int library_resolve(const char *url, struct rpc_client_options *options);

/* Both of those, for a libtirpc handle. It takes rdma:// only. */
int library_open_handle(const char *url, struct rpc_client_options *options, struct loop **loop);

/* Listens at the first of @where's addresses that it can. */
int library_listen(struct loop *loop, const struct rpc_client_options *where,
		   struct xprt_limit *limit, bool (*accept)(struct xprt *xprt, void *arg),
		   void *arg, struct xprt_listener **listener);

/* How libtirpc would report a call that ended with the negative @error. */
struct rpc_err library_call_error(int error);
