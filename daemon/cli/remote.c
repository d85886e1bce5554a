#include "daemon/cli/remote.h"

#include "daemon/cli/format.h"
#include "rpc/bind/lookup.h"
#include "xprt/base/log.h"
#include "xprt/engine/provider.h"
#include "xprt/memlock.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define BULK_MEMORY (256 * MIB)

static const char *provider_name = "auto";
static uint64_t credits, inline_size, timeout_given;
static bool crc, no_remote_invalidation, verbose;

const struct flag remote_flags[] = {
	{ "provider", "NAME", "auto (the default), verbs or iwarp", .text = &provider_name },
	{ "crc", NULL, "ask for CRCs on built-in iWARP", .on = &crc },
	{ "inline-size", "BYTES", "the longest message to send or receive inline",
	  .number = &inline_size, .min = KIB, .max = XPRT_MAX_INLINE },
	{ "credits", "N", "the most calls in flight on a connection", .number = &credits, .min = 1,
	  .max = XPRT_MAX_CREDITS },
	{ "no-remote-invalidation", NULL, "do not offer remote invalidation",
	  .on = &no_remote_invalidation },
	{ "timeout", "SECONDS", "how long to wait for each reply", .time = &timeout_given,
	  .min = MILLISECOND, .max = 86400 * SECOND },
	{ "verbose", NULL, "print the transport's log on stderr", .on = &verbose },
	{ 0 },
};

static void set_name(struct remote *remote, const char *host, uint16_t port)
{
	snprintf(remote->name, sizeof(remote->name),
		 strchr(host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
		 remote->options.xprt.kind == XPRT_RDMA ? "rdma" : "tcp", host, port);
}

/* AUTH_SYS has room for only the first few groups. */
static void set_own_identity(struct rpc_cred *cred)
{
	static gid_t groups[NGROUPS_MAX];
	int count = getgroups(NGROUPS_MAX, groups);

	*cred = (struct rpc_cred){ .flavor = AUTH_SYS, .uid = geteuid(), .gid = getegid() };
	for (int i = 0; i < MIN(count, RPC_MAX_GROUPS); i++)
		cred->groups[cred->group_count++] = groups[i];
}

static void print_log(int priority UNUSED, const char *line)
{
	fprintf(stderr, "rpcrdma: %s\n", line);
}

static bool apply_flags(struct xprt_options *options)
{
	char why[256];

	if (verbose) {
		log_set_sink(print_log);
		log_set_level(LOG_DEBUG);
	}
	if (inline_size % KIB)
		return fail("--inline-size takes a multiple of 1024");
	options->credits = credits;
	options->inline_size = inline_size;
	options->crc = crc;
	options->no_remote_invalidation = no_remote_invalidation;
	options->privileged_port = true;
	options->one_server = true;
	if (options->kind == XPRT_TCP)
		return true;
	options->provider = provider_choose(provider_name, why, sizeof(why));
	return options->provider || fail("cannot use the provider '%s': %s", provider_name, why);
}

/* A device pins its buffers, and an ordinary user may pin few. */
static bool fit_locked_memory(struct remote *remote)
{
	struct memlock_plan plan = { .loops = 1,
				     .credits = XPRT_DEFAULT_CREDITS,
				     .bulk_memory = BULK_MEMORY };

	if (remote->options.xprt.provider == &verbs_provider && memlock_fit(&plan))
		return fail("the locked-memory limit is %s, and an RDMA device needs %s; see "
			    "'rpcrdma doctor'",
			    format_bytes((double)plan.limit).text,
			    format_bytes((double)plan.needed).text);
	if (!credits && plan.credits < XPRT_DEFAULT_CREDITS)
		remote->options.xprt.credits = plan.credits;
	remote->bulk_memory = plan.bulk_memory;
	return true;
}

bool remote_init(struct remote *remote, struct rpc_url *url, const char *text, uint64_t timeout)
{
	const char *problem = rpc_url_parse(text, url);

	*remote = (struct remote){ .timeout = timeout_given ? timeout_given : timeout };
	if (problem)
		return fail("bad URL '%s': %s", text, problem);
	problem = rpc_url_resolve(url, &remote->options);
	if (problem)
		return fail("cannot resolve '%s': %s", url->host, problem);
	set_name(remote, url->host, url->port);
	set_own_identity(&remote->cred);
	return apply_flags(&remote->options.xprt) && fit_locked_memory(remote) &&
	       events_start(remote->bulk_memory);
}

void remote_init_beside(struct remote *remote, const struct remote *other, uint16_t port)
{
	const struct xprt *xprt = rpc_client_xprt(other->client);
	union address *address = remote->options.addresses;

	*remote = (struct remote){
		.options = { .address_count = 1, .xprt = { XPRT_TCP, .privileged_port = true } },
		.timeout = other->timeout,
		.cred = other->cred,
	};
	*address = xprt ? xprt->peer : other->options.addresses[0];
	address_set_port(address, port);
	set_name(remote, address_format_host(address).text, port);
}

static void connection_changed(void *arg, int error)
{
	struct remote *remote = arg;

	remote->has_connected |= !error;
	remote->connection_error = error;
}

bool remote_open(struct remote *remote)
{
	remote->options.changed = connection_changed;
	remote->options.arg = remote;
	remote->client = rpc_client_create(main_loop, &remote->options);
	return remote->client || fail("out of memory");
}

void remote_close(struct remote *remote)
{
	if (!remote->client)
		return;
	rpc_call_release(&remote->call);
	rpc_client_destroy(remote->client);
	remote->client = NULL;
}

static int send_call(struct remote *remote, struct rpc_call *call,
		     const struct procedure *procedure, void *args, uint32_t bulk)
{
	call->header.program = procedure->program;
	call->header.version = procedure->version;
	call->header.procedure = procedure->number;
	call->timeout = remote->timeout;
	call->transport.reply_max = procedure->results_max + (procedure->direct_result ? 0 : bulk);
	call->transport.sink_count = procedure->direct_result;
	call->transport.sinks[0] = (struct span){ .len = bulk };
	return rpc_client_call(remote->client, call, procedure->encode, args, procedure->args_max);
}

bool remote_send(struct remote *remote, struct rpc_call *call, const struct procedure *procedure,
		 void *args, uint32_t bulk)
{
	call->error = send_call(remote, call, procedure, args, bulk);
	return !call->error || remote_explain(remote, call, procedure->name);
}

bool remote_receive(struct remote *remote, struct rpc_call *call, const struct procedure *procedure,
		    void *results)
{
	return rpc_call_decode(call, procedure->decode, results) ||
	       remote_explain(remote, call, procedure->name);
}

static void answered(struct rpc_call *call)
{
	container_of(call, struct remote, call)->answered = true;
}

bool remote_try(struct remote *remote, const struct procedure *procedure, void *args, uint32_t bulk,
		void *results)
{
	struct rpc_call *call = &remote->call;

	rpc_call_release(call);
	call->header.cred = remote->cred;
	call->done = answered;
	remote->answered = false;
	call->error = send_call(remote, call, procedure, args, bulk);
	if (call->error)
		return false;
	while (!remote->answered)
		events_wait();
	return rpc_call_decode(call, procedure->decode, results);
}

bool remote_call(struct remote *remote, const struct procedure *procedure, void *args,
		 uint32_t bulk, void *results)
{
	return remote_try(remote, procedure, args, bulk, results) ||
	       remote_explain(remote, &remote->call, procedure->name);
}

bool remote_probe(struct remote *remote, uint32_t program, uint32_t version)
{
	struct procedure null = { .program = program, .version = version };

	return remote_try(remote, &null, NULL, 0, NULL);
}

struct port_search {
	struct rpcbind_lookup lookup;
	int port;
};

static void port_found(struct rpcbind_lookup *lookup, int port)
{
	container_of(lookup, struct port_search, lookup)->port = port;
}

int remote_find_port(const union address *host, uint32_t program, uint32_t version)
{
	struct port_search search = {
		.lookup = { *host, program, version, REMOTE_PROBE_TIMEOUT, port_found },
	};

	address_set_port(&search.lookup.host, RPCBIND_PORT);
	search.port = rpcbind_lookup_start(main_loop, &search.lookup);
	while (!search.port)
		events_wait();
	return search.port;
}
