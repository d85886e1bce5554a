/* Serving RPC programs: the table of them, dispatch, and what a procedure can do with a call. */
#pragma once

#include "rpc/header.h"
#include "xprt/engine/workqueue.h"

struct rpc_request;

/* On the connection's loop, and never blocks. Now or later, there, it ends the request once. */
typedef void rpc_handler(struct rpc_request *request);

struct rpc_procedure {
	const char *name;
	rpc_handler *handle; /* NULL for a number that is not in use */
	bool replayed;	     /* not idempotent: a retransmission gets the first reply */
};

struct rpc_program {
	const char *name;
	uint32_t number;
	uint32_t version;
	bool tcp_only;
	/* By number. Their callers have AUTH_NONE or AUTH_SYS. */
	const struct rpc_procedure *procedures;
	unsigned int procedure_count;
	/* If set, takes every call instead, of any flavour. procedures then only gives names. */
	rpc_handler *handle_all;
	void *context;
};

struct rpc_table {
	const struct rpc_program *const *programs;
	unsigned int count;
	/* Optional: its handle_all takes the calls to program numbers that are not listed. */
	const struct rpc_program *fallback;
};

#define RPC_LATENCY_BUCKETS 12

/* Bucket i counts calls that took at most 4^i microseconds and more than the one before. */
struct rpc_tally {
	uint32_t program;
	uint32_t version;
	uint32_t procedure;
	char program_name[24];
	char procedure_name[24]; /* "other" for all that have no name */
	uint64_t calls;
	uint64_t errors;
	uint64_t latency_sum;
	uint64_t latency[RPC_LATENCY_BUCKETS]; /* the last has no upper bound */
};

/* Serves a table on one loop. */
struct rpc_server {
	struct loop *loop;
	/*
	 * May be replaced at any time on the loop. A program is not looked at once its handler has
	 * returned, so a handler that goes on later holds on to what it needs.
	 */
	const struct rpc_table *table;
	struct replay_cache *replay; /* optional; shared by every loop */
	struct list connections;
	struct rpc_tallies *tallies;
};

struct rpc_connection {
	struct list link;
	struct rpc_server *server;
	struct xprt *xprt;
	struct list attachments;
};

/* A program's own state for one connection. */
struct rpc_attachment {
	struct list link; /* on the connection's attachments; remove it to detach */
	/* The connection has closed. It has been detached; requests in hand stay valid. */
	void (*closed)(struct rpc_attachment *attachment);
};

int rpc_server_init(struct rpc_server *server, struct loop *loop, const struct rpc_table *table);
/* Once it has no connections and no requests. */
void rpc_server_destroy(struct rpc_server *server);
/* For xprt_listen_options.accept: takes over @xprt, which is on the server's loop. */
bool rpc_server_accept(struct rpc_server *server, struct xprt *xprt);
/* Begins to close every connection; the list empties in the passes that follow. */
void rpc_server_close_all(struct rpc_server *server);
/* Serves one call from a connection that somebody else owns. Its ->connection is NULL. */
void rpc_server_dispatch(struct rpc_server *server, struct xprt_request *request);
/* On the loop: one visit for each procedure that has been called. */
void rpc_server_tallies(const struct rpc_server *server,
			void (*visit)(const struct rpc_tally *tally, void *arg), void *arg);

#define RPC_SCRATCH_SIZE 2560

struct rpc_request {
	struct xprt_request *transport;
	struct rpc_server *server;
	struct rpc_connection *connection; /* valid only until the handler first returns */
	void *context;			   /* the program's */
	struct rpc_call_header header;
	struct buf *buf; /* from rpc_reserve(), or the handler's own; put when the request ends */
	bool failed;	 /* the handler may set this, to count the call as an error */

	/* Private. */
	uint64_t started;
	struct rpc_tally *tally;
	struct replay_entry *replay;
	struct work work;
	struct buf_waiter waiter;
	rpc_handler *work_handler;
	rpc_handler *resume;

	/* The handler's, uninitialised: room for its arguments, results and state. */
	alignas(max_align_t) char scratch[RPC_SCRATCH_SIZE];
};

/* Decodes the arguments. On false the request has been ended with GARBAGE_ARGS. */
bool rpc_decode(struct rpc_request *request, xdrproc_t decode, void *args);

/*
 * Calls @resume with request->buf at least @size long: at once, or after a wait for memory. If
 * there never will be any, ends the request instead.
 */
void rpc_reserve(struct rpc_request *request, size_t size, rpc_handler *resume);

/*
 * Calls @work on a worker of @queue, then @resume on the loop. @waits is as in struct work. @work
 * may read the request and use its scratch and its buffer, and calls nothing from this header.
 */
void rpc_offload(struct rpc_request *request, struct workqueue *queue, bool waits,
		 rpc_handler *work, rpc_handler *resume);

/* Each of these ends the request and frees it. */

#define RPC_SMALL_REPLY 8192

/* @encode may be NULL. It has RPC_SMALL_REPLY bytes; more goes in as spans (see stream.h). */
void rpc_reply(struct rpc_request *request, xdrproc_t encode, void *result);
/* A whole reply, from its XID on. */
void rpc_reply_message(struct rpc_request *request, const struct message *reply);
/* RPC_PROGUNAVAIL, RPC_PROCUNAVAIL, RPC_CANTDECODEARGS or RPC_SYSTEMERROR. */
void rpc_refuse(struct rpc_request *request, enum clnt_stat status);
void rpc_refuse_auth(struct rpc_request *request, enum auth_stat why);
void rpc_refuse_with(struct rpc_request *request, const struct rpc_reply_header *refusal);
/* No reply at all. Linux then waits out its whole timeout, so close the connection too. */
void rpc_drop(struct rpc_request *request);

/* Procedure 0 of any program. */
rpc_handler rpc_null;
