/* A server that a command talks to. Functions that return false have called fail(). */
#pragma once

#include "daemon/cli/command.h"
#include "daemon/cli/events.h"
#include "rpc/url.h"

#define REMOTE_TIMEOUT (60 * SECOND)
/* For commands that only ask whether a server is there. */
#define REMOTE_PROBE_TIMEOUT (5 * SECOND)

/* The flags of every command that takes a URL. */
extern const struct flag remote_flags[];

/* How to call one procedure. */
struct procedure {
	const char *name;
	uint32_t program;
	uint32_t version;
	uint32_t number;
	xdrproc_t encode; /* either may be NULL */
	xdrproc_t decode;
	uint32_t args_max; /* without direct items */
	uint32_t results_max;
	bool direct_result;
};

struct remote {
	char name[NI_MAXHOST + sizeof("rdma://[]:65535")];
	struct rpc_client_options options;
	uint64_t timeout; /* of each call, unless a flag says otherwise */
	struct rpc_cred cred;
	size_t bulk_memory; /* what the buffers of all calls in flight should stay within */

	struct rpc_client *client;
	bool has_connected;
	int connection_error; /* why there is no connection, or 0 */
	struct rpc_call call; /* the last one that was waited for */
	bool answered;
};

/* Parses and resolves @text. Afterwards @remote can be adjusted, and copied, until it is opened. */
bool remote_init(struct remote *remote, struct rpc_url *url, const char *text, uint64_t timeout);
/* The same for a TCP port on the host that @other is connected to. */
void remote_init_beside(struct remote *remote, const struct remote *other, uint16_t port);
/* Starts to connect. A refusal shows in the first call. */
bool remote_open(struct remote *remote);
/* Harmless if it is not open. No call may be in flight. */
void remote_close(struct remote *remote);

/* Starts @call, of which done() and the credential are set. Its results may hold @bulk more. */
bool remote_send(struct remote *remote, struct rpc_call *call, const struct procedure *procedure,
		 void *args, uint32_t bulk);
/* After done(). The results point into the reply, until rpc_call_release(). */
bool remote_receive(struct remote *remote, struct rpc_call *call, const struct procedure *procedure,
		    void *results);
/* Says why @call failed. Returns false. */
bool remote_explain(const struct remote *remote, const struct rpc_call *call, const char *name);

/* Sends, waits and receives. The results last until the next call on @remote that waits. */
bool remote_call(struct remote *remote, const struct procedure *procedure, void *args,
		 uint32_t bulk, void *results);
/* The same, but silent: remote->call tells what went wrong. */
bool remote_try(struct remote *remote, const struct procedure *procedure, void *args, uint32_t bulk,
		void *results);
/* remote_try() of a NULL procedure. */
bool remote_probe(struct remote *remote, uint32_t program, uint32_t version);

/* Asks the rpcbind at @host. Returns a TCP port, or a negative errno. */
int remote_find_port(const union address *host, uint32_t program, uint32_t version);
