#include "rpc/lib/rpcrdma.h"
#include "rpc/lib/setup.h"
#include "rpc/lib/tirpc/netid.h"
#include "rpc/lib/tirpc/svc.h"
#include "xprt/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Calls are served for this long before the program's other transports get their turn. */
#define SLICE MILLISECOND
/*
 * After a call the descriptor stays readable for a while, so that svc_run() polls for the next one
 * and no thread has to wake another. The larger the messages, the longer a client takes to turn
 * round.
 */
#define LINGER (100 * MICROSECOND)
#define LINGER_PER_BYTE 2
/*
 * A gap this long between two polls shows that others want the CPU, and it is left to them for a
 * rest. One gap may be a passing daemon, so a rest is long only if the gaps keep coming.
 */
#define PREEMPTED (500 * MICROSECOND)
#define MIN_REST (2 * MILLISECOND)
#define MAX_REST (100 * MILLISECOND)

static bool_t no_control(SVCXPRT *xprt UNUSED, const u_int request UNUSED, void *info UNUSED)
{
	return FALSE;
}

/* xprt_register() does not say when it has no room for a descriptor. */
static bool is_polled(int fd)
{
	for (int i = 0; i < svc_max_pollfd; i++)
		if (svc_pollfd[i].fd == fd)
			return true;
	return false;
}

int svc_handle_register(struct svc_handle *handle, const struct xp_ops *ops)
{
	static const struct xp_ops2 ops2 = { .xp_control = no_control };
	SVCXPRT *xprt = &handle->xprt;

	xprt->xp_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (xprt->xp_fd < 0)
		return -errno;
	xprt->xp_ops = ops;
	xprt->xp_ops2 = &ops2;
	xprt->xp_netid = netid_of(&handle->local);
	xprt->xp_ltaddr = netbuf_of(&handle->local);
	xprt->xp_p3 = &handle->extension;
	xprt_register(xprt);
	if (is_polled(xprt->xp_fd))
		return 0;
	svc_handle_unregister(handle);
	return -EMFILE;
}

void svc_handle_unregister(struct svc_handle *handle)
{
	if (!handle->xprt.xp_ops)
		return;
	xprt_unregister(&handle->xprt);
	close(handle->xprt.xp_fd);
	handle->xprt.xp_ops = NULL;
}

static struct svc_listener *listener_of(SVCXPRT *xprt)
{
	return container_of(xprt, struct svc_listener, handle.xprt);
}

void svc_listener_alert(struct svc_listener *listener)
{
	if (listener->readable)
		return;
	listener->readable = true;
	shared_loop_expect(&listener->shared);
	eventfd_write(listener->handle.xprt.xp_fd, 1);
}

static void serve_ready_calls(struct svc_listener *listener)
{
	uint64_t slice_end = listener->shared.loop->now + SLICE;

	listener->dispatching = true;
	while (!list_empty(&listener->ready)) {
		size_t bytes = svc_connections_serve(listener);
		uint64_t now = clock_now();

		if (now >= listener->rest_until)
			listener->linger_until = now + LINGER + bytes * LINGER_PER_BYTE;
		/* svc_exit() frees svc_pollfd. */
		if (now >= slice_end || listener->destroyed || !svc_pollfd)
			break;
	}
	listener->dispatching = false;
}

static void notice_preemption(struct svc_listener *listener)
{
	uint64_t now = clock_now();

	if (!listener->left_at || now - listener->left_at < PREEMPTED)
		return;

	bool again = listener->left_at < listener->rest_until + MAX_REST;

	listener->rest = again ? MIN(4 * listener->rest, MAX_REST) : MIN_REST;
	listener->rest_until = now + listener->rest;
	listener->linger_until = 0;
}

static bool_t listener_recv(SVCXPRT *xprt, struct rpc_msg *message UNUSED)
{
	struct svc_listener *listener = listener_of(xprt);
	struct shared_loop *shared = &listener->shared;
	eventfd_t count;

	if (listener->dispatching)
		return FALSE;
	notice_preemption(listener);
	shared_loop_take(shared);
	loop_run_once(shared->loop, false);
	serve_ready_calls(listener);
	svc_connections_reap(listener);
	listener->left_at = clock_now();
	if (!list_empty(&listener->ready)) {
		shared_loop_give(shared);
		return FALSE;
	}
	if (listener->left_at < listener->linger_until) {
		shared_loop_give(shared);
		/* The client that we are waiting for may be waiting for this CPU. */
		sched_yield();
		return FALSE;
	}
	listener->left_at = 0;
	listener->readable = false;
	eventfd_read(xprt->xp_fd, &count);
	shared_loop_hand_over(shared);
	return FALSE;
}

/* While calls wait the descriptor is readable. XPRT_MOREREQS would starve the other transports. */
static enum xprt_stat listener_stat(SVCXPRT *xprt)
{
	struct svc_listener *listener = listener_of(xprt);

	return listener->destroyed && !listener->dispatching ? XPRT_DIED : XPRT_IDLE;
}

static bool_t no_args(SVCXPRT *xprt UNUSED, xdrproc_t routine UNUSED, void *args UNUSED)
{
	return FALSE;
}

static bool_t no_reply(SVCXPRT *xprt UNUSED, struct rpc_msg *message UNUSED)
{
	return FALSE;
}

static void listener_free(struct svc_listener *listener, struct loop *loop)
{
	if (listener->listener)
		xprt_unlisten(listener->listener);
	listener->listener = NULL;
	svc_connections_destroy(listener, loop);
	while (loop->stats.connections)
		loop_run_once(loop, true);
	loop_destroy(loop);
	svc_handle_unregister(&listener->handle);
	free(listener);
}

static void listener_destroy(SVCXPRT *xprt)
{
	struct svc_listener *listener = listener_of(xprt);

	listener->destroyed = true;
	if (listener->dispatching)
		return;
	shared_loop_stop(&listener->shared);
	listener_free(listener, listener->shared.loop);
}

static const struct xp_ops listener_ops = {
	.xp_recv = listener_recv,
	.xp_stat = listener_stat,
	.xp_getargs = no_args,
	.xp_reply = no_reply,
	.xp_freeargs = no_args,
	.xp_destroy = listener_destroy,
};

static int listener_start(struct svc_listener *listener, const struct rpc_client_options *where,
			  struct loop *loop)
{
	struct svc_handle *handle = &listener->handle;
	int error = library_listen(loop, where, &listener->limit, svc_connection_accept, listener,
				   &listener->listener);

	if (error)
		return error;
	handle->local = *xprt_listener_address(listener->listener);
	handle->xprt.xp_port = address_port(&handle->local);
	error = svc_handle_register(handle, &listener_ops);
	return error ? error : shared_loop_start(&listener->shared, loop);
}

static int listener_create(const char *url, SVCXPRT **xprt)
{
	struct rpc_client_options where = { 0 };
	struct loop *loop;
	int error = library_open_handle(url, &where, &loop);

	if (error)
		return error;

	struct svc_listener *listener = calloc(1, sizeof(*listener));

	if (!listener) {
		loop_destroy(loop);
		return -ENOMEM;
	}
	list_init(&listener->connections);
	list_init(&listener->ready);
	list_init(&listener->ended);
	listener->limit.max_connections = LIBRARY_MAX_CONNECTIONS;
	error = listener_start(listener, &where, loop);
	if (error)
		listener_free(listener, loop);
	else
		*xprt = &listener->handle.xprt;
	return error;
}

SVCXPRT *rpcrdma_svc_create(const char *url)
{
	SVCXPRT *xprt = NULL;
	int error = listener_create(url, &xprt);

	if (error)
		errno = -error;
	return xprt;
}
