/* Clients and calls of the asynchronous interface. */
#include "rpc/lib/context.h"
#include "rpc/lib/direct.h"

#include <errno.h>

/* Arguments are encoded into this much first. Few need more, as direct items take none of it. */
#define SMALL_ARGS (8 * KIB - RPC_CALL_HEADER_MAX)

struct rpcrdma_client {
	struct list link;
	struct rpcrdma *context;
	struct rpc_client *rpc; /* NULL once destroyed, while calls complete */
	struct rpc_call_header header;
	struct list calls;
};

struct rpcrdma_call {
	struct rpc_call rpc;
	struct list link;
	struct rpcrdma_client *client;
	rpcproc_t procedure;
	uint32_t results_max;
	struct span buffers[MESSAGE_MAX_DIRECT];
	unsigned int buffer_count;
	rpcrdma_call_fn *process;
	rpcrdma_call_fn *done;
	void *arg;
	bool running;
	bool answered; /* it has an outcome, in rpc */
	bool in_done;
	bool destroyed; /* to be freed when done() returns */
};

int client_add(struct rpcrdma *context, struct rpc_client *rpc, rpcprog_t program,
	       rpcvers_t version, struct rpcrdma_client **client)
{
	if (!rpc)
		return -ENOMEM;

	struct rpcrdma_client *added = calloc(1, sizeof(*added));

	if (!added) {
		rpc_client_destroy(rpc);
		return -ENOMEM;
	}
	added->context = context;
	added->rpc = rpc;
	added->header.program = program;
	added->header.version = version;
	list_init(&added->calls);
	list_append(&context->clients, &added->link);
	*client = added;
	return 0;
}

int rpcrdma_connect(struct rpcrdma *context, const char *url, rpcprog_t program, rpcvers_t version,
		    struct rpcrdma_client **client)
{
	struct rpc_client_options options = {
		.xprt = context->options,
		.callbacks = &context->reverse.server,
	};
	int error = context->closing ? -ESHUTDOWN : library_resolve(url, &options);

	if (error)
		return error;
	return client_add(context, rpc_client_create(context->loop, &options), program, version,
			  client);
}

int rpcrdma_client_set_auth_sys(struct rpcrdma_client *client, uid_t uid, gid_t gid,
				unsigned int group_count, const gid_t *groups)
{
	struct rpc_cred *cred = &client->header.cred;

	if (group_count > RPC_MAX_GROUPS)
		return -EINVAL;
	*cred = (struct rpc_cred){ AUTH_SYS, uid, gid, group_count, { 0 } };
	for (unsigned int i = 0; i < group_count; i++)
		cred->groups[i] = groups[i];
	return 0;
}

static void client_free_if_unused(struct rpcrdma_client *client)
{
	if (client->rpc || !list_empty(&client->calls))
		return;
	list_remove(&client->link);
	free(client);
}

static void call_forget_outcome(struct rpcrdma_call *call)
{
	if (call->answered)
		rpc_call_release(&call->rpc);
	call->answered = false;
}

static void call_free_when_idle(struct rpcrdma_call *call)
{
	call->destroyed = true;
	if (call->running || call->in_done)
		return;
	call_forget_outcome(call);
	list_remove(&call->link);
	free(call);
}

void rpcrdma_client_destroy(struct rpcrdma_client *client)
{
	if (!client || !client->rpc)
		return;
	list_for_each_safe(call, &client->calls, struct rpcrdma_call, link)
		call_free_when_idle(call);
	rpc_client_destroy(client->rpc);
	client->rpc = NULL;
	client_free_if_unused(client);
}

void clients_destroy(struct rpcrdma *context)
{
	list_for_each_safe(client, &context->clients, struct rpcrdma_client, link)
		rpcrdma_client_destroy(client);
}

static void call_process(struct rpc_call *rpc)
{
	struct rpcrdma_call *call = container_of(rpc, struct rpcrdma_call, rpc);

	call->answered = true;
	call->process(call, call->arg);
}

static void call_done(struct rpc_call *rpc)
{
	struct rpcrdma_call *call = container_of(rpc, struct rpcrdma_call, rpc);

	call->running = false;
	call->answered = true;
	call->in_done = true;
	call->done(call, call->arg);
	call->in_done = false;
	if (call->destroyed)
		rpcrdma_call_destroy(call);
}

int rpcrdma_call_create(struct rpcrdma_client *client, rpcproc_t procedure, size_t results_max,
			struct rpcrdma_call **call)
{
	if (!client->rpc)
		return -ESHUTDOWN;
	if (results_max > LIBRARY_MAX_BODY)
		return -EMSGSIZE;

	struct rpcrdma_call *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	made->client = client;
	made->procedure = procedure;
	made->results_max = (uint32_t)results_max;
	made->rpc.timeout = LIBRARY_TIMEOUT;
	made->rpc.done = call_done;
	list_append(&client->calls, &made->link);
	*call = made;
	return 0;
}

void rpcrdma_call_destroy(struct rpcrdma_call *call)
{
	if (!call)
		return;

	struct rpcrdma_client *client = call->client;

	rpcrdma_call_cancel(call);
	call_free_when_idle(call);
	client_free_if_unused(client);
}

int rpcrdma_call_set_timeout(struct rpcrdma_call *call, unsigned int milliseconds)
{
	if (call->running)
		return -EBUSY;
	call->rpc.timeout = milliseconds * MILLISECOND;
	return 0;
}

int rpcrdma_call_set_buffer(struct rpcrdma_call *call, unsigned int index, void *data, size_t size)
{
	if (call->running)
		return -EBUSY;
	if (index > call->buffer_count || index >= MESSAGE_MAX_DIRECT || !data)
		return -EINVAL;
	if (size > MESSAGE_MAX_PAYLOAD)
		return -EMSGSIZE;
	call->buffers[index] = (struct span){ .data = data, .len = (uint32_t)size };
	call->buffer_count = MAX(call->buffer_count, index + 1);
	return 0;
}

int rpcrdma_call_set_process(struct rpcrdma_call *call, rpcrdma_call_fn *process)
{
	if (call->running)
		return -EBUSY;
	call->process = process;
	call->rpc.process = process ? call_process : NULL;
	call->rpc.queue = process ? call->client->context->workers : NULL;
	return 0;
}

static int call_submit(struct rpcrdma_call *call, struct body *args, size_t room)
{
	struct xprt_call *transport = &call->rpc.transport;

	call->rpc.header = call->client->header;
	call->rpc.header.procedure = call->procedure;
	transport->reply_max = call->results_max;
	transport->sink_count = call->buffer_count;
	memcpy(transport->sinks, call->buffers, call->buffer_count * sizeof(*call->buffers));
	return rpc_client_call(call->client->rpc, &call->rpc, XDR_PROC(xdr_body), args, room);
}

int rpcrdma_call_start(struct rpcrdma_call *call, xdrproc_t encode, void *args,
		       rpcrdma_call_fn *done, void *arg)
{
	struct body body = { .routine = encode, .object = args };

	if (call->running)
		return -EBUSY;
	if (call->destroyed)
		return -ESHUTDOWN;
	if (!done)
		return -EINVAL;
	call_forget_outcome(call);
	call->done = done;
	call->arg = arg;

	int error = call_submit(call, &body, SMALL_ARGS);

	if (error == -EMSGSIZE)
		error = call_submit(call, &body, LIBRARY_MAX_BODY);
	call->running = !error;
	return error;
}

void rpcrdma_call_cancel(struct rpcrdma_call *call)
{
	if (call->running)
		rpc_call_cancel(&call->rpc);
}

static struct rpc_err call_outcome(const struct rpcrdma_call *call)
{
	const struct rpc_reply_header *reply = &call->rpc.reply;

	if (!call->answered)
		return (struct rpc_err){ .re_status = call->running ? RPC_INPROGRESS : RPC_FAILED };
	if (call->rpc.error)
		return library_call_error(call->rpc.error);

	struct rpc_err outcome = { .re_status = reply->status };

	if (reply->status == RPC_AUTHERROR) {
		outcome.re_why = reply->why;
	} else if (reply->status == RPC_VERSMISMATCH || reply->status == RPC_PROGVERSMISMATCH) {
		outcome.re_vers.low = reply->low;
		outcome.re_vers.high = reply->high;
	}
	return outcome;
}

enum clnt_stat rpcrdma_call_result(struct rpcrdma_call *call, xdrproc_t decode, void *results,
				   struct rpc_err *error)
{
	struct body body = { decode, results, call->buffers, call->buffer_count };
	struct rpc_err outcome = call_outcome(call);

	if (outcome.re_status == RPC_SUCCESS &&
	    !rpc_call_decode(&call->rpc, XDR_PROC(xdr_body), &body))
		outcome.re_status = RPC_CANTDECODERES;
	if (error)
		*error = outcome;
	return outcome.re_status;
}
