#include "rpc/bind/lookup.h"

#include "rpc/bind/universal.h"

#include <errno.h>
#include <rpc/pmap_prot.h>
#include <rpc/rpcb_prot.h>

#define ARGS_MAX 64
#define UNIVERSAL_ADDRESS_MAX 128

/* Version 2 is the one that every rpcbind has, but it knows only of IPv4. */
static bool uses_portmap(const struct rpcbind_lookup *lookup)
{
	return lookup->host.any.sa_family == AF_INET;
}

static int decode_port(struct rpcbind_lookup *lookup)
{
	union address address;
	rpc_bytes text;
	uint32_t port = 0;

	if (lookup->call.error)
		return lookup->call.error;
	if (uses_portmap(lookup)) {
		if (!rpc_call_decode(&lookup->call, XDR_PROC(xdr_uint32_t), &port) ||
		    port > UINT16_MAX)
			return -EPROTO;
	} else if (!rpc_call_decode(&lookup->call, XDR_PROC(xdr_rpc_bytes), &text)) {
		return -EPROTO;
	} else if (text.len) {
		if (!universal_parse(text.data, text.len, &address))
			return -EPROTO;
		port = address_port(&address);
	}
	return port ? (int)port : -ENOENT;
}

static void answered(struct rpc_call *call)
{
	struct rpcbind_lookup *lookup = container_of(call, struct rpcbind_lookup, call);
	int port = decode_port(lookup);

	rpc_call_release(call);
	rpc_client_destroy(lookup->client);
	lookup->done(lookup, port);
}

static int ask(struct rpcbind_lookup *lookup)
{
	struct pmap mapping = { lookup->program, lookup->version, IPPROTO_TCP, 0 };
	struct rpcb binding = { lookup->program, lookup->version, "tcp6", "", "" };
	struct rpc_call *call = &lookup->call;

	*call = (struct rpc_call){
		.header = { .program = RPCBPROG, .cred.flavor = AUTH_NONE },
		.timeout = lookup->timeout,
		.transport.reply_max = UNIVERSAL_ADDRESS_MAX,
		.done = answered,
	};
	if (uses_portmap(lookup)) {
		call->header.version = PMAPVERS;
		call->header.procedure = PMAPPROC_GETPORT;
		return rpc_client_call(lookup->client, call, XDR_PROC(xdr_pmap), &mapping,
				       ARGS_MAX);
	}
	call->header.version = RPCBVERS;
	call->header.procedure = RPCBPROC_GETADDR;
	return rpc_client_call(lookup->client, call, XDR_PROC(xdr_rpcb), &binding, ARGS_MAX);
}

int rpcbind_lookup_start(struct loop *loop, struct rpcbind_lookup *lookup)
{
	struct rpc_client_options options = {
		.addresses = { lookup->host },
		.address_count = 1,
		.xprt.kind = XPRT_TCP,
	};

	if (!address_port(&lookup->host))
		address_set_port(&options.addresses[0], RPCBIND_PORT);
	lookup->client = rpc_client_create(loop, &options);
	if (!lookup->client)
		return -ENOMEM;

	int error = ask(lookup);

	if (error)
		rpc_client_destroy(lookup->client);
	return error;
}

void rpcbind_lookup_cancel(struct rpcbind_lookup *lookup)
{
	rpc_call_cancel(&lookup->call);
}
