/* The procedures that a context serves, and where it listens. */
#include "rpc/lib/context.h"

#include "rpc/replay/replay.h"

#include <errno.h>

#define MAX_PROCEDURES 1024
#define REPLAY_BYTES (16 * MIB)

struct program {
	struct rpc_program rpc;
	struct rpcrdma *context;
	struct rpc_procedure procedures[MAX_PROCEDURES];
	struct binding bindings[MAX_PROCEDURES];
};

int service_init(struct service *service, struct loop *loop)
{
	service->table.programs = service->programs;
	return rpc_server_init(&service->server, loop, &service->table);
}

void service_destroy(struct service *service)
{
	rpc_server_destroy(&service->server);
	for (unsigned int i = 0; i < service->table.count; i++)
		free(service->programs[i]->context);
}

static void dispatch(struct rpc_request *request)
{
	struct program *program = request->context;

	request_begin(program->context, request, &program->bindings[request->header.procedure]);
}

static struct program *program_find(const struct service *service, rpcprog_t number,
				    rpcvers_t version)
{
	for (unsigned int i = 0; i < service->table.count; i++)
		if (service->programs[i]->number == number &&
		    service->programs[i]->version == version)
			return service->programs[i]->context;
	return NULL;
}

static struct program *program_add(struct rpcrdma *context, struct service *service,
				   rpcprog_t number, rpcvers_t version)
{
	struct program *program = calloc(1, sizeof(*program));

	if (!program)
		return NULL;
	program->context = context;
	program->procedures[NULLPROC] = (struct rpc_procedure){ .name = "", .handle = rpc_null };
	program->rpc = (struct rpc_program){
		.name = "",
		.number = number,
		.version = version,
		.procedures = program->procedures,
		.procedure_count = 1,
		.context = program,
	};
	service->programs[service->table.count++] = &program->rpc;
	return program;
}

static int need_replay_cache(struct rpcrdma *context)
{
	if (!context->replay)
		context->replay = replay_cache_create(REPLAY_BYTES);
	context->forward.server.replay = context->replay;
	context->reverse.server.replay = context->replay;
	return context->replay ? 0 : -ENOMEM;
}

int rpcrdma_serve(struct rpcrdma *context, rpcprog_t program, rpcvers_t version,
		  rpcproc_t procedure, size_t results_max, unsigned int flags,
		  rpcrdma_request_fn *handle, void *arg)
{
	struct service *service = flags & RPCRDMA_REVERSE ? &context->reverse : &context->forward;
	struct program *served = program_find(service, program, version);
	bool replayed = flags & RPCRDMA_NOT_IDEMPOTENT;

	if (!handle || procedure >= MAX_PROCEDURES ||
	    flags & ~(RPCRDMA_REVERSE | RPCRDMA_NOT_IDEMPOTENT))
		return -EINVAL;
	if (results_max > LIBRARY_MAX_BODY)
		return -EMSGSIZE;
	if (served && served->bindings[procedure].handle)
		return -EEXIST;
	if (!served && service->table.count == CONTEXT_MAX_PROGRAMS)
		return -ENOSPC;
	if (replayed && need_replay_cache(context))
		return -ENOMEM;
	if (!served)
		served = program_add(context, service, program, version);
	if (!served)
		return -ENOMEM;

	served->bindings[procedure] = (struct binding){ handle, arg, (uint32_t)results_max };
	served->procedures[procedure] = (struct rpc_procedure){ "", dispatch, replayed };
	served->rpc.procedure_count = MAX(served->rpc.procedure_count, procedure + 1);
	return 0;
}

static bool accept_connection(struct xprt *xprt, void *arg)
{
	struct rpcrdma *context = arg;

	return !context->closing && rpc_server_accept(&context->forward.server, xprt);
}

int rpcrdma_listen(struct rpcrdma *context, const char *url, uint16_t *port)
{
	struct rpc_client_options where = { .xprt = context->options };
	struct xprt_listener *listener;

	if (context->closing)
		return -ESHUTDOWN;
	if (context->listener_count == CONTEXT_MAX_LISTENERS)
		return -ENOSPC;

	int error = library_resolve(url, &where);

	if (!error)
		error = library_listen(context->loop, &where, &context->limit, accept_connection,
				       context, &listener);
	if (error)
		return error;
	context->listeners[context->listener_count++] = listener;
	if (port)
		*port = address_port(xprt_listener_address(listener));
	return 0;
}
