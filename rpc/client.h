/*
 * Calls to one server that outlast its connections: timeouts, cancellation, and reconnection with
 * back-off, after which unanswered calls are sent again under the same XID.
 *
 * Everything runs on the client's loop, and no callback is made from inside these functions.
 */
#pragma once

#include "rpc/header.h"
#include "xprt/engine/workqueue.h"

#define RPC_CLIENT_MAX_ADDRESSES 4

struct rpc_client;
struct rpc_connection;

struct rpc_client_options {
	/* Tried in turn. */
	union address addresses[RPC_CLIENT_MAX_ADDRESSES];
	unsigned int address_count;
	struct xprt_options xprt;
	/*
	 * Until it has once been connected, a client that has tried each address fails its calls
	 * with the reason. With this it goes on trying, as it always does afterwards.
	 */
	bool patient;
	/* Optional, on the same loop: serves the peer's reverse-direction calls. */
	struct rpc_server *callbacks;
	/*
	 * Optional: told of each connection made (0), lost or not made (see
	 * xprt_handler.closed).
	 */
	void (*changed)(void *arg, int error);
	void *arg;
};

struct rpc_call {
	/* For rpc_client_call(). The XID is assigned there. */
	struct rpc_call_header header;
	uint64_t timeout; /* from submission; 0 for none */
	/*
	 * Set reply_max, to the most that the *results* can take, sink_count and sinks. The rest is
	 * private, save that rpc_client_submit() takes its message, and reply_max, as they stand.
	 */
	struct xprt_call transport;
	/* Optional: runs on a worker of queue when a reply has come, before done(). */
	struct workqueue *queue;
	void (*process)(struct rpc_call *call);
	/*
	 * Called exactly once, when the server can no longer reach the call's memory. Call
	 * rpc_call_release() then or later.
	 */
	void (*done)(struct rpc_call *call);

	/*
	 * 0 if a reply came, and then reply.status says what it was. Else -ETIMEDOUT, -ECANCELED,
	 * or as for xprt_call.done() and xprt_handler.closed().
	 */
	int error;
	struct rpc_reply_header reply;

	/* Private. */
	struct rpc_client *client;
	struct list link;
	struct buf *encoded;
	uint64_t deadline;
	uint32_t results_max;
	int state;
	struct work work;
};

/* Starts to connect at once. Returns NULL if memory is short. */
struct rpc_client *rpc_client_create(struct loop *loop, const struct rpc_client_options *options);
/*
 * For calls back along @connection (RFC 8167). It never reconnects: once that has closed, its calls
 * fail with -ECONNRESET. Destroying it leaves the connection open.
 */
struct rpc_client *rpc_client_attach(struct rpc_connection *connection);
/* Its calls complete with -ECANCELED in the passes that follow, and then it frees itself. */
void rpc_client_destroy(struct rpc_client *client);
/* The present connection, to read its fields, or NULL. */
const struct xprt *rpc_client_xprt(const struct rpc_client *client);

/*
 * Encodes a call with @encode, which may be NULL, into @args_max bytes, and sends it. @args is not
 * needed afterwards, but the memory of its direct items is, until done(). On failure, -EMSGSIZE
 * or -ENOMEM, done() does not come.
 */
int rpc_client_call(struct rpc_client *client, struct rpc_call *call, xdrproc_t encode, void *args,
		    size_t args_max);
/* Sends a message that the caller has encoded, XID and all. */
void rpc_client_submit(struct rpc_client *client, struct rpc_call *call);
/* Harmless if done() has come. If the reply is already in hand, the call succeeds all the same. */
void rpc_call_cancel(struct rpc_call *call);

/* In process() or after done(). False if the call failed in any way, or @decode does. */
bool rpc_call_decode(struct rpc_call *call, xdrproc_t decode, void *result);
/* Lets go of the reply, into which decoded results point. @call can then be used again. */
void rpc_call_release(struct rpc_call *call);
