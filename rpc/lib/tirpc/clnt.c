/* A libtirpc CLIENT. */
#include "rpc/lib/rpcrdma.h"
#include "rpc/lib/setup.h"
#include "rpc/lib/tirpc/channel.h"
#include "rpc/lib/tirpc/netid.h"
#include "rpc/lib/tirpc/span_stream.h"
#include "xprt/base/clock.h"

#include <errno.h>

/* The same as in libtirpc's own handles. */
#define AUTH_REFRESHES 2
#define MAX_TIMEOUT_SECONDS 100000000

struct clnt {
	CLIENT handle;
	struct channel channel;
	struct buf *encoded; /* only during a call, so that an idle handle can unpin it */
	uint32_t xid;	     /* of the latest call */
	rpcprog_t program;
	rpcvers_t version;
	u_int results_max;
	struct timeval timeout;
	bool timeout_set; /* by clnt_control(), which overrides clnt_call() */
	struct rpc_err error;
};

struct invocation {
	rpcproc_t procedure;
	xdrproc_t encode;
	void *args;
	xdrproc_t decode;
	void *results;
};

static bool timeout_valid(const struct timeval *timeout)
{
	return timeout->tv_sec >= 0 && timeout->tv_sec <= MAX_TIMEOUT_SECONDS &&
	       timeout->tv_usec >= 0 && timeout->tv_usec <= (suseconds_t)(SECOND / MICROSECOND);
}

static uint64_t timeout_length(const struct timeval *timeout)
{
	return (uint64_t)timeout->tv_sec * SECOND + (uint64_t)timeout->tv_usec * MICROSECOND;
}

/*
 * Everything is copied. A routine may hand the stream bytes that it frees or reuses straight after,
 * and RPCSEC_GSS signs one contiguous stream from the XID on.
 */
static bool encode_call(struct clnt *clnt, struct invocation *invocation)
{
	struct rpc_msg header = {
		.rm_xid = ++clnt->xid,
		.rm_call = { .cb_prog = clnt->program, .cb_vers = clnt->version },
	};
	struct xprt_call *call = &clnt->channel.call;
	AUTH *auth = clnt->handle.cl_auth;
	struct span room = { clnt->encoded->data, clnt->encoded, MESSAGE_MAX_SIZE, false };
	XDR xdr;

	span_stream_create(&xdr, &room, XDR_ENCODE);
	if (!xdr_callhdr(&xdr, &header) || !xdr_u_int32_t(&xdr, &invocation->procedure) ||
	    !AUTH_MARSHALL(auth, &xdr) ||
	    !AUTH_WRAP(auth, &xdr, invocation->encode, invocation->args))
		return false;
	call->message.count = 1;
	call->message.spans[0] = span_slice(&room, 0, XDR_GETPOS(&xdr));
	call->reply_max = RPC_REPLY_HEADER_MAX + clnt->results_max;
	return true;
}

/* Sets clnt->error. Returns whether the server refused the call, as @reply then says. */
static bool decode_reply(struct clnt *clnt, const struct invocation *invocation,
			 struct rpc_msg *reply, char verifier[MAX_AUTH_BYTES])
{
	AUTH *auth = clnt->handle.cl_auth;
	XDR xdr;

	*reply = (struct rpc_msg){ 0 };
	reply->acpted_rply.ar_verf.oa_base = verifier;
	reply->acpted_rply.ar_results.proc = XDR_PROC(xdr_void);
	span_stream_create(&xdr, &clnt->channel.call.reply, XDR_DECODE);
	if (!xdr_replymsg(&xdr, reply)) {
		clnt->error.re_status = RPC_CANTDECODERES;
		return false;
	}
	_seterr_reply(reply, &clnt->error);
	if (clnt->error.re_status != RPC_SUCCESS)
		return true;
	if (!AUTH_VALIDATE(auth, &reply->acpted_rply.ar_verf))
		clnt->error = (struct rpc_err){ RPC_AUTHERROR, { .RE_why = AUTH_INVALIDRESP } };
	else if (!AUTH_UNWRAP(auth, &xdr, invocation->decode, invocation->results))
		clnt->error.re_status = RPC_CANTDECODERES;
	return false;
}

/* Returns whether there is a reply, which must then be released. */
static bool exchange(struct clnt *clnt, struct invocation *invocation, uint64_t timeout)
{
	clnt->error = (struct rpc_err){ .re_status = RPC_CANTENCODEARGS };
	if (!encode_call(clnt, invocation))
		return false;

	int error = channel_call(&clnt->channel, timeout);

	clnt->error = error ? library_call_error(error) : (struct rpc_err){ RPC_SUCCESS, { 0 } };
	return !error;
}

static void call_and_decode(struct clnt *clnt, struct invocation *invocation)
{
	int refreshes = AUTH_REFRESHES;
	char verifier[MAX_AUTH_BYTES];
	struct rpc_msg reply;

	while (exchange(clnt, invocation, timeout_length(&clnt->timeout))) {
		bool refused = decode_reply(clnt, invocation, &reply, verifier);

		xprt_call_release(&clnt->channel.call);
		/* Only a call that was denied is sure not to have run. */
		if (!refused || clnt->error.re_status != RPC_AUTHERROR || !refreshes-- ||
		    !AUTH_REFRESH(clnt->handle.cl_auth, &reply))
			return;
	}
}

/*
 * A timeout of zero means that no results are wanted. The reply must be waited for all the same:
 * until it comes the server may be reading the call, and holds the credit.
 */
static void call_one_way(struct clnt *clnt, struct invocation *invocation, bool batched)
{
	if (!exchange(clnt, invocation, LIBRARY_TIMEOUT)) {
		if (clnt->error.re_status == RPC_TIMEDOUT)
			clnt->error.re_status = RPC_CANTSEND;
		return;
	}
	xprt_call_release(&clnt->channel.call);
	clnt->error.re_status = batched ? RPC_SUCCESS : RPC_TIMEDOUT;
}

static enum clnt_stat handle_call(CLIENT *handle, rpcproc_t procedure, xdrproc_t encode, void *args,
				  xdrproc_t decode, void *results, struct timeval timeout)
{
	struct clnt *clnt = handle->cl_private;
	struct invocation invocation = {
		.procedure = procedure,
		.encode = encode ? encode : XDR_PROC(xdr_void),
		.args = args,
		.decode = decode ? decode : XDR_PROC(xdr_void),
		.results = results,
	};

	pthread_mutex_lock(&clnt->channel.lock);
	if (!clnt->timeout_set && timeout_valid(&timeout))
		clnt->timeout = timeout;
	clnt->encoded = buf_alloc(clnt->channel.loop, MESSAGE_MAX_SIZE);
	if (!clnt->encoded)
		clnt->error = (struct rpc_err){ RPC_CANTSEND, { .RE_errno = ENOMEM } };
	else if (timerisset(&timeout) && timerisset(&clnt->timeout))
		call_and_decode(clnt, &invocation);
	else
		call_one_way(clnt, &invocation, !decode && !timerisset(&timeout));
	buf_put(clnt->encoded);

	enum clnt_stat status = clnt->error.re_status;

	pthread_mutex_unlock(&clnt->channel.lock);
	return status;
}

static void handle_abort(CLIENT *handle UNUSED)
{
}

static void handle_geterr(CLIENT *handle, struct rpc_err *error)
{
	struct clnt *clnt = handle->cl_private;

	pthread_mutex_lock(&clnt->channel.lock);
	*error = clnt->error;
	pthread_mutex_unlock(&clnt->channel.lock);
}

static bool_t handle_freeres(CLIENT *handle UNUSED, xdrproc_t decode, void *results)
{
	return decode(&(XDR){ .x_op = XDR_FREE }, results);
}

static bool get_setting(struct clnt *clnt, u_int request, void *info)
{
	switch (request) {
	case CLGET_TIMEOUT:
		*(struct timeval *)info = clnt->timeout;
		return true;
	case CLGET_SERVER_ADDR:
		memcpy(info, &clnt->channel.server, address_size(&clnt->channel.server));
		return true;
	case CLGET_SVC_ADDR:
		*(struct netbuf *)info = netbuf_of(&clnt->channel.server);
		return true;
	case CLGET_XID:
		*(uint32_t *)info = clnt->xid;
		return true;
	case CLGET_PROG:
		*(rpcprog_t *)info = clnt->program;
		return true;
	case CLGET_VERS:
		*(rpcvers_t *)info = clnt->version;
		return true;
	case RPCRDMA_CLGET_RESULTS_MAX:
		*(u_int *)info = clnt->results_max;
		return true;
	default:
		return false;
	}
}

static bool change_setting(struct clnt *clnt, u_int request, const void *info)
{
	switch (request) {
	case CLSET_TIMEOUT:
		if (!timeout_valid(info))
			return false;
		clnt->timeout = *(const struct timeval *)info;
		clnt->timeout_set = true;
		return true;
	case CLSET_XID:
		clnt->xid = *(const uint32_t *)info - 1;
		return true;
	case CLSET_PROG:
		clnt->program = *(const rpcprog_t *)info;
		return true;
	case CLSET_VERS:
		clnt->version = *(const rpcvers_t *)info;
		return true;
	case RPCRDMA_CLSET_RESULTS_MAX:
		if (*(const u_int *)info > LIBRARY_MAX_BODY)
			return false;
		clnt->results_max = *(const u_int *)info;
		return true;
	default:
		return false;
	}
}

static bool_t handle_control(CLIENT *handle, u_int request, void *info)
{
	struct clnt *clnt = handle->cl_private;

	/* The connection always goes with the handle. */
	if (request == CLSET_FD_CLOSE)
		return TRUE;
	if (!info)
		return FALSE;
	pthread_mutex_lock(&clnt->channel.lock);

	bool known = get_setting(clnt, request, info) || change_setting(clnt, request, info);

	pthread_mutex_unlock(&clnt->channel.lock);
	return known;
}

static void handle_destroy(CLIENT *handle)
{
	struct clnt *clnt = handle->cl_private;

	channel_close(&clnt->channel);
	free(clnt);
}

static struct clnt_ops ops = {
	.cl_call = handle_call,
	.cl_abort = handle_abort,
	.cl_geterr = handle_geterr,
	.cl_freeres = handle_freeres,
	.cl_destroy = handle_destroy,
	.cl_control = handle_control,
};

static CLIENT *creation_failed(int error)
{
	rpc_createerr.cf_stat = error == -ENXIO ? RPC_UNKNOWNHOST : RPC_SYSTEMERROR;
	rpc_createerr.cf_error = (struct rpc_err){ rpc_createerr.cf_stat, { .RE_errno = -error } };
	errno = -error;
	return NULL;
}

CLIENT *rpcrdma_clnt_create(const char *url, rpcprog_t program, rpcvers_t version)
{
	struct clnt *clnt = calloc(1, sizeof(*clnt));
	int error = clnt ? channel_open(&clnt->channel, url) : -ENOMEM;

	if (error) {
		free(clnt);
		return creation_failed(error);
	}
	clnt->handle = (CLIENT){
		.cl_auth = authnone_create(),
		.cl_ops = &ops,
		.cl_private = clnt,
		.cl_netid = netid_of(&clnt->channel.server),
	};
	clnt->xid = arc4random();
	clnt->program = program;
	clnt->version = version;
	clnt->results_max = LIBRARY_MAX_BODY;
	clnt->timeout = clock_timeval(LIBRARY_TIMEOUT);
	if (!clnt->handle.cl_auth) {
		handle_destroy(&clnt->handle);
		return creation_failed(-ENOMEM);
	}
	return &clnt->handle;
}
