/* The life of a context, and running it. */
#include "rpc/lib/context.h"

#include "rpc/replay/replay.h"

#include <errno.h>

#define MAX_WORKERS 16

struct posted {
	struct task task;
	void (*function)(void *arg);
	void *arg;
};

int rpcrdma_create(const char *provider, struct rpcrdma **context)
{
	struct rpcrdma *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	list_init(&made->clients);
	list_init(&made->requests);
	made->limit.max_connections = LIBRARY_MAX_CONNECTIONS;

	int error = library_open(provider, &made->options, &made->loop);

	if (error)
		goto free_context;
	made->workers = workqueue_create("rpcrdma-work", MAX_WORKERS);
	if (!made->workers) {
		error = -errno;
		goto destroy_loop;
	}
	error = service_init(&made->forward, made->loop);
	if (error)
		goto destroy_workers;
	error = service_init(&made->reverse, made->loop);
	if (error)
		goto destroy_forward;
	*context = made;
	return 0;

destroy_forward:
	service_destroy(&made->forward);
destroy_workers:
	workqueue_destroy(made->workers);
destroy_loop:
	loop_destroy(made->loop);
free_context:
	free(made);
	return error;
}

void rpcrdma_destroy(struct rpcrdma *context)
{
	if (!context)
		return;

	struct loop *loop = context->loop;

	/* What has been posted may use clients and requests, and last replies get their chance. */
	context->closing = true;
	loop_run_once(loop, false);

	while (context->listener_count)
		xprt_unlisten(context->listeners[--context->listener_count]);
	rpc_server_close_all(&context->forward.server);
	clients_destroy(context);
	/* So may the callbacks that are still owed. */
	while (!list_empty(&context->clients) || loop->stats.work_pending)
		loop_run_once(loop, true);
	requests_drop(context);
	while (loop->stats.connections || !list_empty(&context->forward.server.connections))
		loop_run_once(loop, true);
	loop_run_once(loop, false);

	service_destroy(&context->reverse);
	service_destroy(&context->forward);
	replay_cache_destroy(context->replay);
	workqueue_destroy(context->workers);
	loop_destroy(loop);
	free(context);
}

int rpcrdma_set_option(struct rpcrdma *context, enum rpcrdma_option option, unsigned int value)
{
	if (!value)
		return -EINVAL;
	switch (option) {
	case RPCRDMA_CREDITS:
		if (value > XPRT_MAX_CREDITS)
			return -EINVAL;
		context->options.credits = value;
		return 0;
	case RPCRDMA_INLINE_SIZE:
		if (value > XPRT_MAX_INLINE || value % KIB)
			return -EINVAL;
		context->options.inline_size = value;
		return 0;
	case RPCRDMA_MAX_CONNECTIONS:
		context->limit.max_connections = value;
		return 0;
	}
	return -ENOPROTOOPT;
}

void rpcrdma_run(struct rpcrdma *context)
{
	loop_run(context->loop);
}

void rpcrdma_run_once(struct rpcrdma *context, bool wait)
{
	loop_run_once(context->loop, wait);
}

void rpcrdma_stop(struct rpcrdma *context)
{
	loop_stop(context->loop);
}

static void run_posted(struct task *task)
{
	struct posted *posted = container_of(task, struct posted, task);

	posted->function(posted->arg);
	free(posted);
}

int rpcrdma_post(struct rpcrdma *context, void (*function)(void *arg), void *arg)
{
	struct posted *posted = malloc(sizeof(*posted));

	if (!posted)
		return -ENOMEM;
	task_init(&posted->task, run_posted);
	posted->function = function;
	posted->arg = arg;
	loop_post(context->loop, &posted->task);
	return 0;
}
