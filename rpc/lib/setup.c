#include "rpc/lib/setup.h"

#include "rpc/lib/rpcrdma.h"
#include "rpc/url.h"
#include "xprt/engine/provider.h"
#include "xprt/memlock.h"

#include <errno.h>
#include <pthread.h>

/* How many loops a program will make is not known, so each is sized as if it were the only one. */
static struct memlock_plan plan = {
	.loops = 1,
	.credits = XPRT_DEFAULT_CREDITS,
	.bulk_memory = 256 * MIB,
};
static int plan_error;

static void make_plan(void)
{
	plan_error = memlock_fit(&plan);
}

const char *rpcrdma_version(void)
{
	return RPCRDMA_VERSION;
}

int library_open(const char *provider, struct xprt_options *options, struct loop **loop)
{
	static pthread_once_t planned = PTHREAD_ONCE_INIT;
	struct loop_options loop_options = { 0 };
	char why[256];

	if (!provider)
		provider = secure_getenv("RPCRDMA_PROVIDER");
	if (!provider || !*provider)
		provider = "auto";
	options->provider = provider_choose(provider, why, sizeof(why));
	if (!options->provider)
		return strcmp(provider, "verbs") ? -EINVAL : -ENODEV;
	if (!options->provider->software) {
		pthread_once(&planned, make_plan);
		if (plan_error)
			return plan_error;
		options->credits = plan.credits;
		loop_options.bulk_memory = plan.bulk_memory;
	}
	*loop = loop_create(&loop_options);
	return *loop ? 0 : -errno;
}

int library_resolve(const char *url, struct rpc_client_options *options)
{
	struct rpc_url parsed;

	if (!url || rpc_url_parse(url, &parsed) || (*parsed.path && strcmp(parsed.path, "/") != 0))
		return -EINVAL;
	return rpc_url_resolve(&parsed, options) ? -ENXIO : 0;
}

int library_open_handle(const char *url, struct rpc_client_options *options, struct loop **loop)
{
	int error = library_resolve(url, options);

	if (error)
		return error;
	return options->xprt.kind == XPRT_RDMA ? library_open(NULL, &options->xprt, loop) : -EINVAL;
}

int library_listen(struct loop *loop, const struct rpc_client_options *where,
		   struct xprt_limit *limit, bool (*accept)(struct xprt *xprt, void *arg),
		   void *arg, struct xprt_listener **listener)
{
	struct xprt_listen_options options = {
		.xprt = where->xprt,
		.limit = limit,
		.accept = accept,
		.arg = arg,
	};
	int error = -ENXIO;

	for (unsigned int i = 0; error && error != -EADDRINUSE && i < where->address_count; i++) {
		options.address = where->addresses[i];
		error = xprt_listen(loop, &options, listener);
	}
	return error;
}

struct rpc_err library_call_error(int error)
{
	struct rpc_err result = { .re_status = RPC_CANTRECV, .re_errno = -error };

	if (error == -ETIMEDOUT)
		result.re_status = RPC_TIMEDOUT;
	else if (error == -ECANCELED)
		result.re_status = RPC_INTR;
	else if (error == -EMSGSIZE)
		result.re_status = RPC_CANTSEND;
	return result;
}
