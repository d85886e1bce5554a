/* Connections, and finding the procedure for a call. */
#include "rpc/server.h"

#include "rpc/replay/replay.h"
#include "rpc/tally.h"
#include "xprt/base/log.h"

#include <assert.h>
#include <errno.h>

static_assert(sizeof(struct rpc_request) <= XPRT_CONTEXT_SIZE,
	      "a request lives in its transport's");

/* Returns NULL with the reason in @refusal. */
static const struct rpc_program *find_program(const struct rpc_table *table,
					      const struct rpc_request *request,
					      struct rpc_reply_header *refusal)
{
	const struct rpc_call_header *header = &request->header;
	bool listed = false;

	*refusal = (struct rpc_reply_header){ .status = RPC_PROGUNAVAIL, .low = UINT32_MAX };
	for (unsigned int i = 0; i < table->count; i++) {
		const struct rpc_program *program = table->programs[i];

		if (program->number != header->program)
			continue;
		listed = true;
		if (program->tcp_only && request->transport->xprt->kind != XPRT_TCP)
			continue;
		if (program->version == header->version)
			return program;
		refusal->status = RPC_PROGVERSMISMATCH;
		refusal->low = MIN(refusal->low, program->version);
		refusal->high = MAX(refusal->high, program->version);
	}
	return listed ? NULL : table->fallback;
}

static void run_procedure(const struct rpc_program *program, struct rpc_request *request)
{
	const struct rpc_call_header *header = &request->header;
	struct replay_cache *replay = request->server->replay;

	/* As from Linux's server. */
	if (header->cred.flavor != AUTH_NONE && header->cred.flavor != AUTH_SYS) {
		rpc_refuse_auth(request, AUTH_BADCRED);
		return;
	}
	if (header->procedure >= program->procedure_count ||
	    !program->procedures[header->procedure].handle) {
		rpc_refuse(request, RPC_PROCUNAVAIL);
		return;
	}

	const struct rpc_procedure *procedure = &program->procedures[header->procedure];

	if (!procedure->replayed || !replay || replay_begin(replay, request))
		procedure->handle(request);
}

static void dispatch(struct rpc_server *server, struct rpc_connection *connection,
		     struct xprt_request *transport)
{
	struct rpc_request *request = (struct rpc_request *)transport->context;
	const struct rpc_call_header *header = &request->header;
	struct rpc_reply_header refusal = { rpc_parse_call(&transport->call, &request->header),
					    RPC_MSG_VERSION, RPC_MSG_VERSION, AUTH_BADCRED, 0 };
	const struct rpc_program *program = NULL;

	request->transport = transport;
	request->server = server;
	request->connection = connection;
	request->buf = NULL;
	request->failed = false;
	request->started = server->loop->now;
	request->replay = NULL;
	if (refusal.status == RPC_SUCCESS) {
		log_debug("%s: xid %08x: call to program %u version %u procedure %u, %u bytes",
			  address_format(&transport->xprt->peer).text, header->xid, header->program,
			  header->version, header->procedure, transport->call.len);
		program = find_program(server->table, request, &refusal);
	}
	request->tally = rpc_tally_for(server->tallies, program, program ? header->procedure : 0);
	if (!program) {
		rpc_refuse_with(request, &refusal);
		return;
	}
	request->context = program->context;
	if (program->handle_all)
		program->handle_all(request);
	else
		run_procedure(program, request);
}

void rpc_server_dispatch(struct rpc_server *server, struct xprt_request *request)
{
	dispatch(server, NULL, request);
}

static void call_came(struct xprt_request *request)
{
	struct rpc_connection *connection = request->xprt->owner;

	dispatch(connection->server, connection, request);
}

static void closed(struct xprt *xprt, int error UNUSED)
{
	struct rpc_connection *connection = xprt->owner;
	struct rpc_attachment *attachment;

	while ((attachment = list_pop(&connection->attachments, struct rpc_attachment, link)))
		attachment->closed(attachment);
	list_remove(&connection->link);
	free(connection);
}

static const struct xprt_handler handler = { .request = call_came, .closed = closed };

bool rpc_server_accept(struct rpc_server *server, struct xprt *xprt)
{
	struct rpc_connection *connection = malloc(sizeof(*connection));

	if (!connection)
		return false;
	connection->server = server;
	connection->xprt = xprt;
	list_init(&connection->attachments);
	list_append(&server->connections, &connection->link);
	xprt->handler = &handler;
	xprt->owner = connection;
	return true;
}

void rpc_server_close_all(struct rpc_server *server)
{
	list_for_each(connection, &server->connections, struct rpc_connection, link)
		xprt_close(connection->xprt);
}

int rpc_server_init(struct rpc_server *server, struct loop *loop, const struct rpc_table *table)
{
	*server = (struct rpc_server){ .loop = loop,
				       .table = table,
				       .tallies = rpc_tallies_create() };
	list_init(&server->connections);
	return server->tallies ? 0 : -ENOMEM;
}

void rpc_server_destroy(struct rpc_server *server)
{
	if (server->tallies)
		rpc_tallies_destroy(server->tallies);
}
