/* ONC RPC over RDMA (RFC 8166, 8167, 8797). librpcrdma(3) has the details. */
#ifndef RPCRDMA_H
#define RPCRDMA_H

#include <rpc/rpc.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *rpcrdma_version(void);

/* Handles for libtirpc. @url is rdma://HOST[:PORT]. */

/* In place of clnt_create(). Returns NULL with rpc_createerr set. */
CLIENT *rpcrdma_clnt_create(const char *url, rpcprog_t program, rpcvers_t version);
/* In place of svctcp_create(), or beside it. Returns NULL with errno set. */
SVCXPRT *rpcrdma_svc_create(const char *url);

/* For clnt_control(), with a u_int: the most bytes that results can take. */
#define RPCRDMA_CLSET_RESULTS_MAX 0x52440001
#define RPCRDMA_CLGET_RESULTS_MAX 0x52440002

/*
 * The asynchronous interface. A context, and all that is made from it, belongs to one thread at a
 * time, and callbacks come only while that thread runs it. An int is 0 or a negative errno value.
 */

struct rpcrdma;		/* a context: an event loop, its buffers and its workers */
struct rpcrdma_client;	/* one version of one program at one peer */
struct rpcrdma_call;	/* a call that we make */
struct rpcrdma_request; /* a call that we serve */

/* @provider is "auto", "verbs", "iwarp", or NULL for $RPCRDMA_PROVIDER and failing that "auto". */
int rpcrdma_create(const char *provider, struct rpcrdma **context);
/* Cancels its calls, waits for its workers and frees all that it has. Not from a callback. */
void rpcrdma_destroy(struct rpcrdma *context);

enum rpcrdma_option {
	RPCRDMA_CREDITS,
	RPCRDMA_INLINE_SIZE,
	RPCRDMA_MAX_CONNECTIONS
};

/* Set options before connecting or listening. */
int rpcrdma_set_option(struct rpcrdma *context, enum rpcrdma_option option, unsigned int value);

/* Runs until rpcrdma_stop(). Neither of these two may be called from a callback. */
void rpcrdma_run(struct rpcrdma *context);
/* Does what there is to do. With @wait, first waits until there is something. */
void rpcrdma_run_once(struct rpcrdma *context, bool wait);

/* Any thread may call these two. */
void rpcrdma_stop(struct rpcrdma *context);
int rpcrdma_post(struct rpcrdma *context, void (*function)(void *arg), void *arg);

/*
 * In place of xdr_bytes(), for an opaque<max> that may be placed directly. It never allocates or
 * frees: decoding sets *@data to where the bytes are.
 */
bool_t rpcrdma_xdr_direct(XDR *xdr, char **data, u_int *len, u_int max);

/* Calling */

/* @url is rdma:// or tcp://HOST[:PORT]. Blocks only to look up a name. */
int rpcrdma_connect(struct rpcrdma *context, const char *url, rpcprog_t program, rpcvers_t version,
		    struct rpcrdma_client **client);
/* A client for reverse-direction calls along the connection that brought @request. */
int rpcrdma_connect_back(struct rpcrdma_request *request, rpcprog_t program, rpcvers_t version,
			 struct rpcrdma_client **client);
/* Later calls carry AUTH_SYS instead of AUTH_NONE. */
int rpcrdma_client_set_auth_sys(struct rpcrdma_client *client, uid_t uid, gid_t gid,
				unsigned int group_count, const gid_t *groups);
/* Frees @client and its calls. One in progress is cancelled, and lasts until its done() returns. */
void rpcrdma_client_destroy(struct rpcrdma_client *client);

typedef void rpcrdma_call_fn(struct rpcrdma_call *call, void *arg);

/*
 * A call can be started again once it is done, and keeps its settings. @results_max bounds the
 * encoded results, not counting the bytes of items that have a buffer.
 */
int rpcrdma_call_create(struct rpcrdma_client *client, rpcproc_t procedure, size_t results_max,
			struct rpcrdma_call **call);
/* One in progress is cancelled, and lasts until its done() returns. */
void rpcrdma_call_destroy(struct rpcrdma_call *call);

/* From the start of the call; 0 for none. The default is 25 seconds. */
int rpcrdma_call_set_timeout(struct rpcrdma_call *call, unsigned int milliseconds);
/* Where the results' direct item number @index goes. Set them in order, from 0. */
int rpcrdma_call_set_buffer(struct rpcrdma_call *call, unsigned int index, void *data, size_t size);
/* @process runs on a worker when a reply has come, before done(), and may get the result. */
int rpcrdma_call_set_process(struct rpcrdma_call *call, rpcrdma_call_fn *process);

/*
 * Unless this fails, @done comes exactly once. Until then the direct items of @args must not
 * change, and the call's buffers are the server's. The rest of @args is copied.
 */
int rpcrdma_call_start(struct rpcrdma_call *call, xdrproc_t encode, void *args,
		       rpcrdma_call_fn *done, void *arg);
/* Harmless if @call is not in progress. If its reply is already in hand, it still succeeds. */
void rpcrdma_call_cancel(struct rpcrdma_call *call);
/* Decodes the results, if the call has any. @decode and @error may be NULL. */
enum clnt_stat rpcrdma_call_result(struct rpcrdma_call *call, xdrproc_t decode, void *results,
				   struct rpc_err *error);

/* Serving */

/* Must not block. Now or later, it ends @request with rpcrdma_reply() or rpcrdma_refuse(). */
typedef void rpcrdma_request_fn(struct rpcrdma_request *request, void *arg);

/* Serve the procedure to the servers that we connect to, instead of to our clients. */
#define RPCRDMA_REVERSE 0x1U
/* A retransmitted call gets the first reply, instead of running again. */
#define RPCRDMA_NOT_IDEMPOTENT 0x2U

/* @results_max bounds the encoded results, direct items included. */
int rpcrdma_serve(struct rpcrdma *context, rpcprog_t program, rpcvers_t version,
		  rpcproc_t procedure, size_t results_max, unsigned int flags,
		  rpcrdma_request_fn *handle, void *arg);
/* @url is rdma:// or tcp://ADDRESS[:PORT]. @port, which may be NULL, gets the port taken. */
int rpcrdma_listen(struct rpcrdma *context, const char *url, uint16_t *port);

#define RPCRDMA_MAX_GROUPS 16

/* All that these give lasts until the request ends. */
const struct sockaddr *rpcrdma_request_peer(const struct rpcrdma_request *request);
/* Returns the number of groups, or -ENOENT for AUTH_NONE. @groups may be NULL. */
int rpcrdma_request_auth_sys(const struct rpcrdma_request *request, uid_t *uid, gid_t *gid,
			     gid_t groups[RPCRDMA_MAX_GROUPS]);
/* Fails with -EBADMSG, which calls for rpcrdma_refuse() with RPC_CANTDECODEARGS. */
int rpcrdma_request_args(struct rpcrdma_request *request, xdrproc_t decode, void *args);
/* Memory from which a direct item is sent with no copy. NULL if results_max has no room for it. */
void *rpcrdma_request_buffer(struct rpcrdma_request *request, size_t size);

/* Calls @work, which may block and may use the four functions above, on a worker; then @resume. */
void rpcrdma_request_offload(struct rpcrdma_request *request, rpcrdma_request_fn *work,
			     rpcrdma_request_fn *resume, void *arg);

/* Ends @request, also on failure: the caller then gets RPC_SYSTEMERROR. @results is copied. */
int rpcrdma_reply(struct rpcrdma_request *request, xdrproc_t encode, void *results);
/* Ends @request: RPC_CANTDECODEARGS, RPC_PROCUNAVAIL, RPC_AUTHERROR or else RPC_SYSTEMERROR. */
void rpcrdma_refuse(struct rpcrdma_request *request, enum clnt_stat status);

#ifdef __cplusplus
}
#endif

#endif
