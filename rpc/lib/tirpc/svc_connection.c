#include "rpc/header.h"
#include "rpc/lib/tirpc/netid.h"
#include "rpc/lib/tirpc/span_stream.h"
#include "rpc/lib/tirpc/svc.h"
#include "xprt/base/clock.h"

#include <assert.h>

/* How long svc_destroy() waits for replies to go out. */
#define FAREWELL (2 * SECOND)

struct svc_connection {
	struct svc_handle handle; /* registered when its first call is served */
	struct svc_listener *listener;
	union address peer;

	/* Whoever has the loop. */
	struct list link;
	struct xprt *xprt;  /* NULL once closed */
	unsigned int users; /* its xprt and its calls */

	/* The program's thread alone. */
	struct svc_call *call; /* being served, and not yet answered */
	XDR args;
	char verifier[MAX_AUTH_BYTES]; /* for the authenticator to fill */
	size_t reply_size;
	bool dispatching;
};

/* In the context of an xprt_request. */
struct svc_call {
	struct list link;
	struct svc_connection *connection;
	struct xprt_request *request;
	struct buf_waiter waiter;
	struct buf *reply;
};

static_assert(sizeof(struct svc_call) <= XPRT_CONTEXT_SIZE, "a call lives in its request");

static struct svc_connection *connection_of(SVCXPRT *xprt)
{
	return container_of(xprt, struct svc_connection, handle.xprt);
}

static void connection_put(struct svc_connection *connection)
{
	if (--connection->users)
		return;
	list_remove(&connection->link);
	list_append(&connection->listener->ended, &connection->link);
	svc_listener_alert(connection->listener);
}

static uint32_t reply_room(const struct svc_call *call)
{
	return MIN(call->request->reply_room, MESSAGE_MAX_SIZE);
}

/* Sends the first @size bytes of the reply buffer, or nothing at all for 0. */
static void call_end(struct svc_call *call, uint32_t size)
{
	struct svc_connection *connection = call->connection;
	struct buf *buf = call->reply;

	if (size)
		xprt_reply(call->request,
			   &(struct message){ 1, { { buf->data, buf, size, false } } });
	else
		xprt_drop(call->request);
	buf_put(buf);
	connection_put(connection);
}

/*
 * A reply's size is not known before it is encoded, and by then it is too late to wait for
 * memory.
 */
static void call_reserved(struct buf_waiter *waiter, struct buf *buf)
{
	struct svc_call *call = container_of(waiter, struct svc_call, waiter);
	struct svc_listener *listener = call->connection->listener;

	call->reply = buf;
	if (!buf) {
		xprt_close(call->request->xprt);
		call_end(call, 0);
		return;
	}
	list_append(&listener->ready, &call->link);
	svc_listener_alert(listener);
}

static void call_arrived(struct xprt_request *request)
{
	struct svc_call *call = (struct svc_call *)request->context;

	call->connection = request->xprt->owner;
	call->connection->users++;
	call->request = request;
	call->waiter.granted = call_reserved;

	struct buf *buf = xprt_reply_buffer(request, reply_room(call), &call->waiter);

	if (buf)
		call_reserved(&call->waiter, buf);
}

static void connection_closed(struct xprt *xprt, int error UNUSED)
{
	struct svc_connection *connection = xprt->owner;

	connection->xprt = NULL;
	connection_put(connection);
}

bool svc_connection_accept(struct xprt *xprt, void *arg)
{
	static const struct xprt_handler handler = {
		.request = call_arrived,
		.closed = connection_closed,
	};
	struct svc_listener *listener = arg;
	struct svc_connection *connection =
		listener->listener ? calloc(1, sizeof(*connection)) : NULL;

	if (!connection)
		return false;
	connection->listener = listener;
	connection->xprt = xprt;
	connection->users = 1;
	list_append(&listener->connections, &connection->link);
	xprt->handler = &handler;
	xprt->owner = connection;
	return true;
}

/* Answers the call being served, and gets the reply on its way before the procedure goes on. */
static void connection_answer(struct svc_connection *connection, uint32_t size)
{
	call_end(connection->call, size);
	connection->call = NULL;
	connection->reply_size = size;
	loop_run_once(connection->listener->shared.loop, false);
}

static bool_t connection_reply(SVCXPRT *xprt, struct rpc_msg *message)
{
	struct svc_connection *connection = connection_of(xprt);
	struct svc_call *call = connection->call;
	struct rpc_msg header = *message;
	struct accepted_reply *accepted = &message->acpted_rply;
	bool has_results =
		message->rm_reply.rp_stat == MSG_ACCEPTED && accepted->ar_stat == SUCCESS;
	XDR xdr;

	if (!call)
		return FALSE;
	header.rm_xid = call->request->xid;
	if (has_results)
		header.acpted_rply.ar_results.proc = XDR_PROC(xdr_void);

	struct span room = { call->reply->data, call->reply, reply_room(call), false };

	span_stream_create(&xdr, &room, XDR_ENCODE);
	if (!xdr_replymsg(&xdr, &header))
		return FALSE;
	if (has_results && !SVCAUTH_WRAP(&SVC_XP_AUTH(xprt), &xdr, accepted->ar_results.proc,
					 accepted->ar_results.where))
		return FALSE;
	shared_loop_take(&connection->listener->shared);
	connection_answer(connection, XDR_GETPOS(&xdr));
	shared_loop_give(&connection->listener->shared);
	return TRUE;
}

static bool_t connection_recv(SVCXPRT *xprt, struct rpc_msg *message)
{
	struct svc_connection *connection = connection_of(xprt);

	if (!connection->call)
		return FALSE;
	span_stream_create(&connection->args, &connection->call->request->call, XDR_DECODE);
	return xdr_callmsg(&connection->args, message);
}

static enum xprt_stat connection_stat(SVCXPRT *xprt UNUSED)
{
	return XPRT_IDLE;
}

static bool_t connection_getargs(SVCXPRT *xprt, xdrproc_t decode, void *args)
{
	struct svc_connection *connection = connection_of(xprt);

	return connection->dispatching &&
	       SVCAUTH_UNWRAP(&SVC_XP_AUTH(xprt), &connection->args, decode, args);
}

static bool_t connection_freeargs(SVCXPRT *xprt UNUSED, xdrproc_t decode, void *args)
{
	return decode(&(XDR){ .x_op = XDR_FREE }, args);
}

static void drop_waiting_calls(struct svc_connection *connection)
{
	list_for_each_safe(call, &connection->listener->ready, struct svc_call, link)
		if (call->connection == connection) {
			list_remove(&call->link);
			call_end(call, 0);
		}
}

static void wake_only(struct timer *timer UNUSED)
{
}

/* A program may hang up as soon as it has replied, and on TCP its reply would still arrive. */
static void connection_hang_up(struct svc_connection *connection, struct loop *loop,
			       uint64_t deadline)
{
	struct timer timer;

	timer_init(&timer, loop, wake_only);
	timer_start(&timer, deadline - MIN(deadline, clock_now()));
	for (;;) {
		drop_waiting_calls(connection);
		if (!connection->xprt || xprt_idle(connection->xprt) || !timer_running(&timer))
			break;
		loop_run_once(loop, true);
	}
	timer_stop(&timer);
	if (connection->xprt)
		xprt_close(connection->xprt);
}

/* The handle itself is freed once the transport has closed and no procedure is using it. */
static void connection_destroy(SVCXPRT *xprt)
{
	struct svc_connection *connection = connection_of(xprt);
	struct shared_loop *shared = &connection->listener->shared;

	shared_loop_take(shared);
	if (connection->call)
		connection_answer(connection, 0);
	connection_hang_up(connection, shared->loop, clock_now() + FAREWELL);
	shared_loop_give(shared);
}

static int connection_register(struct svc_connection *connection, const struct xprt *xprt)
{
	static const struct xp_ops ops = {
		.xp_recv = connection_recv,
		.xp_stat = connection_stat,
		.xp_getargs = connection_getargs,
		.xp_reply = connection_reply,
		.xp_freeargs = connection_freeargs,
		.xp_destroy = connection_destroy,
	};
	SVCXPRT *handle = &connection->handle.xprt;

	connection->handle.local = xprt->local;
	connection->peer = xprt->peer;
	handle->xp_verf.oa_base = connection->verifier;
	handle->xp_rtaddr = netbuf_of(&connection->peer);
	handle->xp_addrlen = (int)handle->xp_rtaddr.len;
	memcpy(&handle->xp_raddr, &connection->peer, handle->xp_rtaddr.len);
	return svc_handle_register(&connection->handle, &ops);
}

/* Only a reply gives the caller its credit back, so a call that got none is refused. */
static void refuse_unanswered(struct svc_connection *connection)
{
	const struct xprt_request *request = connection->call->request;
	struct rpc_reply_header refusal = { .status = RPC_SYSTEMERROR };
	uint8_t *start = connection->call->reply->data;
	struct rpc_call_header header;

	if (rpc_parse_call(&request->call, &header) == RPC_VERSMISMATCH)
		refusal = (struct rpc_reply_header){ .status = RPC_VERSMISMATCH,
						     .low = RPC_MSG_VERSION,
						     .high = RPC_MSG_VERSION };
	connection_answer(connection,
			  (uint32_t)(rpc_put_reply(start, request->xid, &refusal) - start));
}

size_t svc_connections_serve(struct svc_listener *listener)
{
	struct svc_call *call = list_pop(&listener->ready, struct svc_call, link);
	struct svc_connection *connection = call->connection;
	struct xprt *xprt = call->request->xprt;
	struct span args = call->request->call;

	if (xprt->closing ||
	    (!connection->handle.xprt.xp_ops && connection_register(connection, xprt))) {
		xprt_close(xprt);
		call_end(call, 0);
		return 0;
	}

	/* A procedure may reply first and read its arguments afterwards. */
	buf_hold(args.buf);
	connection->call = call;
	connection->dispatching = true;
	shared_loop_give(&listener->shared);
	svc_getreq_common(connection->handle.xprt.xp_fd);
	shared_loop_take(&listener->shared);
	connection->dispatching = false;
	if (connection->call)
		refuse_unanswered(connection);
	buf_put(args.buf);
	return args.len + connection->reply_size;
}

void svc_connections_reap(struct svc_listener *listener)
{
	struct svc_connection *connection;

	while ((connection = list_pop(&listener->ended, struct svc_connection, link))) {
		svc_handle_unregister(&connection->handle);
		free(connection);
	}
}

void svc_connections_destroy(struct svc_listener *listener, struct loop *loop)
{
	uint64_t deadline = clock_now() + FAREWELL;
	struct svc_connection *connection;

	while ((connection = list_first(&listener->connections, struct svc_connection, link))) {
		connection_hang_up(connection, loop, deadline);
		while (connection->users) {
			loop_run_once(loop, true);
			drop_waiting_calls(connection);
		}
	}
	svc_connections_reap(listener);
}
