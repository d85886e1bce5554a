/* NLM's procedures. Each goes from its connection's loop to the lock manager's, and back. */
#include "daemon/nfs/locks/grants.h"

#include <assert.h>
#include <errno.h>

#define MAX_RESULTS_IN_FLIGHT 4096
/* Not every client replies to a _RES call. */
#define RESULT_TIMEOUT (3 * SECOND)

/* In a request's scratch. */
struct visit {
	struct task task;
	struct rpc_request *request;
	struct operation operation;
	struct fs_call file;
	struct change *opening;
	bool write;
	int fd;
	struct nlm4_res answer; /* of a GRANT_RES */
};

static_assert(sizeof(struct visit) <= RPC_SCRATCH_SIZE, "a visit must fit in a request");

/* A _RES call. */
struct result_message {
	struct locks *locks;
	struct remote_call call;
	struct nlm4_testres args;
	uint8_t cookie[];
};

/* Only a TEST that is denied says more than its status. */
static bool_t encode_status(XDR *xdr, struct nlm4_testres *result)
{
	return xdr_nlm4_res(xdr, &(struct nlm4_res){ result->cookie, result->reply.status });
}

static xdrproc_t result_encoder(const struct operation *operation)
{
	return operation->procedure == NLM4_TEST ? XDR_PROC(xdr_nlm4_testres)
						 : XDR_PROC(encode_status);
}

static void result_sent(struct remote_call *call, int error UNUSED)
{
	struct result_message *message = container_of(call, struct result_message, call);

	message->locks->results_in_flight--;
	free(message);
}

/* A client that hears nothing asks again. */
static void send_result(const struct operation *operation)
{
	struct locks *locks = operation->locks;
	const rpc_bytes *cookie = &operation->args.cookie;
	struct remote_program manager = { operation->client, operation->server, NLM_PROGRAM,
					  NLM_VERSION };
	struct result_message *message = locks->results_in_flight < MAX_RESULTS_IN_FLIGHT
						 ? malloc(sizeof(*message) + cookie->len)
						 : NULL;

	if (!message)
		return;
	*message = (struct result_message){
		.locks = locks,
		.call = { .procedure = operation->procedure - NLM4_TEST + NLM4_TEST_RES,
			  .encode = result_encoder(operation),
			  .args = &message->args,
			  .timeout = RESULT_TIMEOUT,
			  .done = result_sent },
		.args = { { message->cookie, cookie->len }, operation->result },
	};
	memcpy(message->cookie, cookie->data, cookie->len);
	locks->results_in_flight++;
	if (remote_call(locks, &manager, &message->call))
		result_sent(&message->call, -EAGAIN);
}

static void reply(struct task *task)
{
	struct visit *visit = container_of(task, struct visit, task);
	struct operation *operation = &visit->operation;
	struct nlm4_testres result = { operation->args.cookie, operation->result };
	enum nlm4_status status = result.reply.status;

	if (visit->request->header.procedure != NLM4_GRANT_RES)
		fs_call_end(&visit->file);
	visit->request->failed =
		status != NLM4_GRANTED && status != NLM4_DENIED && status != NLM4_BLOCKED;
	rpc_reply(visit->request, operation->by_message ? NULL : result_encoder(operation),
		  &result);
}

static void travel(struct visit *visit, struct loop *loop, void (*arrive)(struct task *task))
{
	task_init(&visit->task, arrive);
	loop_post(loop, &visit->task);
}

static int open_on_worker(struct fs_call *file)
{
	struct visit *visit = container_of(file, struct visit, file);

	visit->fd = fs_open_private(file, visit->write ? R_OK | W_OK : R_OK);
	return MIN(visit->fd, 0);
}

static void deliver_description(struct task *task)
{
	struct visit *visit = container_of(task, struct visit, task);

	change_opened(visit->opening, visit->fd >= 0 ? visit->fd : visit->file.error);
}

static void opened(struct fs_call *file)
{
	struct visit *visit = container_of(file, struct visit, file);

	travel(visit, visit->operation.locks->loop, deliver_description);
}

static void start_open(struct task *task)
{
	fs_call_run(&container_of(task, struct visit, task)->file, open_on_worker, opened);
}

/* Opening any sooner would let a CANCEL or an UNLOCK overtake the LOCK that it is meant for. */
static void open_file(struct opener *opener, struct change *change, bool write)
{
	struct visit *visit = container_of(opener, struct visit, operation.opener);

	visit->opening = change;
	visit->write = write;
	visit->fd = -1;
	travel(visit, visit->request->server->loop, start_open);
}

static void concluded(struct operation *operation)
{
	struct visit *visit = container_of(operation, struct visit, operation);

	/* Strangers cannot make us call them. */
	if (operation->by_message && operation->known)
		send_result(operation);
	travel(visit, visit->request->server->loop, reply);
}

static void start(struct task *task)
{
	operation_start(&container_of(task, struct visit, task)->operation);
}

/* Reads the arguments of any of the four procedures as those of LOCK, which has them all. */
static bool_t decode_args(XDR *xdr, struct operation *operation)
{
	struct nlm4_lockargs *args = &operation->args;
	enum nlm4_procedure procedure = operation->procedure;

	return xdr_rpc_bytes(xdr, &args->cookie) &&
	       ((procedure != NLM4_LOCK && procedure != NLM4_CANCEL) ||
		xdr_bool(xdr, &args->block)) &&
	       (procedure == NLM4_UNLOCK || xdr_bool(xdr, &args->exclusive)) &&
	       xdr_nlm4_lock(xdr, &args->lock) &&
	       (procedure != NLM4_LOCK ||
		(xdr_bool(xdr, &args->reclaim) && xdr_int(xdr, &args->state))) &&
	       args->cookie.len <= NLM_MAX_BYTES && args->lock.caller_name.len <= NLM_MAX_BYTES &&
	       args->lock.oh.len <= NLM_MAX_BYTES;
}

static struct visit *visit_init(struct rpc_request *request)
{
	const struct xprt *xprt = request->transport->xprt;
	struct visit *visit = (struct visit *)request->scratch;
	uint32_t procedure = request->header.procedure;
	bool by_message = procedure >= NLM4_TEST_MSG;

	visit->request = request;
	visit->operation = (struct operation){
		.locks = request->context,
		.procedure = by_message ? procedure - NLM4_TEST_MSG + NLM4_TEST : procedure,
		.by_message = by_message,
		.client = xprt->peer,
		.server = xprt->local,
		.privileged = xprt->privileged,
		.opener.open = open_file,
		.done = concluded,
	};
	address_set_port(&visit->operation.client, 0);
	address_set_port(&visit->operation.server, 0);
	return visit;
}

static void handle_operation(struct rpc_request *request)
{
	struct visit *visit = visit_init(request);
	struct operation *operation = &visit->operation;

	if (!rpc_decode(request, XDR_PROC(decode_args), operation))
		return;
	operation->access_error = fs_call_begin(&visit->file, operation->locks->fs, request,
						&operation->args.lock.fh);
	travel(visit, operation->locks->loop, start);
}

static void deliver_answer(struct task *task)
{
	struct visit *visit = container_of(task, struct visit, task);

	grant_answered(visit->operation.locks, &visit->operation.client, &visit->answer);
	travel(visit, visit->request->server->loop, reply);
}

static void handle_answer(struct rpc_request *request)
{
	struct visit *visit = visit_init(request);

	if (rpc_decode(request, XDR_PROC(xdr_nlm4_res), &visit->answer))
		travel(visit, visit->operation.locks->loop, deliver_answer);
}

/* We ask nobody for locks, so nobody has cause to call the rest. */
static const struct rpc_procedure procedures[] = {
	[NLM4_NULL] = { .name = "NULL", .handle = rpc_null },
	[NLM4_TEST] = { .name = "TEST", .handle = handle_operation },
	[NLM4_LOCK] = { .name = "LOCK", .handle = handle_operation },
	[NLM4_CANCEL] = { .name = "CANCEL", .handle = handle_operation },
	[NLM4_UNLOCK] = { .name = "UNLOCK", .handle = handle_operation },
	[NLM4_TEST_MSG] = { .name = "TEST_MSG", .handle = handle_operation },
	[NLM4_LOCK_MSG] = { .name = "LOCK_MSG", .handle = handle_operation },
	[NLM4_CANCEL_MSG] = { .name = "CANCEL_MSG", .handle = handle_operation },
	[NLM4_UNLOCK_MSG] = { .name = "UNLOCK_MSG", .handle = handle_operation },
	[NLM4_GRANT_RES] = { .name = "GRANTED_RES", .handle = handle_answer },
};

void program_init(struct locks *locks)
{
	locks->program = (struct rpc_program){ .name = "nlm",
					       .number = NLM_PROGRAM,
					       .version = NLM_VERSION,
					       .tcp_only = true,
					       .procedures = procedures,
					       .procedure_count = ARRAY_SIZE(procedures),
					       .context = locks };
}
