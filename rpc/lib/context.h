/* What the parts of the asynchronous interface share. */
#pragma once

#include "rpc/lib/rpcrdma.h"
#include "rpc/lib/setup.h"
#include "rpc/server.h"

#define CONTEXT_MAX_PROGRAMS 64
#define CONTEXT_MAX_LISTENERS 16

/* The programs that are served in one direction. */
struct service {
	struct rpc_server server;
	struct rpc_table table;
	const struct rpc_program *programs[CONTEXT_MAX_PROGRAMS];
};

struct rpcrdma {
	struct loop *loop;
	struct workqueue *workers;
	struct xprt_options options;
	bool closing;

	struct list clients;

	struct service forward;
	struct service reverse;
	struct replay_cache *replay; /* made for the first procedure that needs it */
	struct list requests;	     /* those that the program holds */
	struct xprt_limit limit;
	struct xprt_listener *listeners[CONTEXT_MAX_LISTENERS];
	unsigned int listener_count;
};

/* What rpcrdma_serve() was told of one procedure. */
struct binding {
	rpcrdma_request_fn *handle;
	void *arg;
	uint32_t results_max;
};

/* client.c. The list of clients empties as their calls complete. */
void clients_destroy(struct rpcrdma *context);
/* Takes over @rpc, which is NULL if it could not be made. */
int client_add(struct rpcrdma *context, struct rpc_client *rpc, rpcprog_t program,
	       rpcvers_t version, struct rpcrdma_client **client);

/* service.c */
int service_init(struct service *service, struct loop *loop);
void service_destroy(struct service *service);

/* request.c */
void request_begin(struct rpcrdma *context, struct rpc_request *rpc, const struct binding *binding);
/* Once none is with a worker. */
void requests_drop(struct rpcrdma *context);
