/*
 * A libtirpc SVCXPRT that listens, and one for each of its connections.
 *
 * Only the listener's descriptor ever becomes readable. Its xp_recv() runs the loop and hands each
 * call to svc_getreq_common() under the descriptor of that call's connection.
 */
#pragma once

#include "rpc/lib/tirpc/shared_loop.h"
#include "xprt/xprt.h"

#include <rpc/rpc.h>
#include <rpc/svc_mt.h>

/* What both kinds of handle have. */
struct svc_handle {
	SVCXPRT xprt;
	SVCXPRT_EXT extension;
	union address local;
};

struct svc_listener {
	struct svc_handle handle;
	struct shared_loop shared;

	/* The program's thread alone. */
	bool dispatching;
	bool destroyed; /* by a procedure, and to be freed when that has returned */
	uint64_t linger_until;
	uint64_t rest;
	uint64_t rest_until;
	uint64_t left_at; /* when xp_recv() returned with the descriptor readable, or 0 */

	/* Whoever has the loop. */
	struct xprt_listener *listener;
	struct xprt_limit limit;
	struct list connections;
	struct list ready; /* calls that have their reply buffer, oldest first */
	struct list ended; /* connections for the program's thread to free */
	bool readable;
};

/* svc_listener.c */

/* On the program's thread. Gives @handle, whose local address is set, a descriptor. */
int svc_handle_register(struct svc_handle *handle, const struct xp_ops *ops);
/* Harmless if it is not registered. */
void svc_handle_unregister(struct svc_handle *handle);
/* Has svc_run() call the listener. */
void svc_listener_alert(struct svc_listener *listener);

/* svc_connection.c. Each of these needs the loop. */

bool svc_connection_accept(struct xprt *xprt, void *listener);
/* Serves the oldest call, and lets go of the loop meanwhile. Returns the bytes that it moved. */
size_t svc_connections_serve(struct svc_listener *listener);
void svc_connections_reap(struct svc_listener *listener);
/* Runs the loop until their replies are out, then frees them all. */
void svc_connections_destroy(struct svc_listener *listener, struct loop *loop);
