/*
 * A connection that carries RPC messages, over RDMA or TCP. Either end may call the other: from
 * the accepting end those are reverse-direction calls (RFC 8167), which on RDMA must fit inline.
 *
 * Everything here runs on the connection's loop. No callback is made from inside a function of
 * this interface, and errors are negative errno values.
 */
#pragma once

#include "xprt/base/address.h"
#include "xprt/engine/quota.h"
#include "xprt/message.h"
#include "xprt/providers.h"

#include <stdalign.h>

#define XPRT_DEFAULT_CREDITS 128
#define XPRT_MAX_CREDITS 1024
#define XPRT_DEFAULT_INLINE 8192
#define XPRT_MAX_INLINE 65536
#define XPRT_REVERSE_CREDITS 16
#define XPRT_DEFAULT_STALL (30 * SECOND)
#define XPRT_CONNECT_TIMEOUT (10 * SECOND)

enum xprt_kind {
	XPRT_TCP,
	XPRT_RDMA
};

/* Zero is the default of each. */
struct xprt_options {
	enum xprt_kind kind;
	const struct provider *provider; /* NULL: provider_choose("auto") */
	unsigned int credits;		 /* calls in flight, on TCP too */
	unsigned int inline_size;	 /* a multiple of 1024 */
	uint64_t stall_timeout;		 /* how long a peer may hold up one transfer */
	uint8_t traffic_class;
	bool crc; /* ask for MPA CRCs */
	bool no_remote_invalidation;
	/*
	 * For connecting, on a device without memory windows: whatever answers at this address and
	 * port is one server, whose connections may reach each other's calls. That pins less.
	 */
	bool one_server;

	/* For connecting on TCP. */
	union address source; /* this host's address to connect from; its port is ignored */
	uint16_t source_port; /* tried first, and then the next few */
	bool privileged_port; /* if the process may not bind one, an ordinary port is used */
	const void *preamble; /* bytes to send ahead of the first record; copied */
	size_t preamble_len;
};

struct xprt;
struct xprt_request;

struct xprt_handler {
	/* Optional. Calls may be queued before this. */
	void (*connected)(struct xprt *xprt);
	/* A call came in. NULL if this end serves nothing. */
	void (*request)(struct xprt_request *request);
	/*
	 * The connection has ended or could not be made, and each of its calls is done. Comes
	 * exactly once, also after xprt_close(), and is the owner's last use of @xprt. Requests
	 * that are still held stay valid, as does their ->xprt, and must still be answered or
	 * dropped.
	 *
	 * @error: 0 for a local close, -ECONNREFUSED if nothing listens, -EPROTONOSUPPORT if the
	 * port does not speak RDMA, -ENODEV if no RDMA device reaches the address, -ECONNABORTED if
	 * the peer rejected us, -ECONNRESET, -ETIMEDOUT, -EPROTO or another.
	 */
	void (*closed)(struct xprt *xprt, int error);
};

/* Upper layers read these fields, and write only handler and owner. */
struct xprt {
	const struct xprt_handler *handler;
	void *owner;
	struct loop *loop;
	enum xprt_kind kind;
	union address peer;
	union address local;
	bool accepted;	 /* the peer connected to us */
	bool privileged; /* its word for a uid is taken; docs/security.md says when */
	/*
	 * The owner may set this. RDMA Writes are unseen, so a peer can claim to have filled a
	 * chunk that still holds what the buffer was last used for. This zeroes such room first.
	 */
	bool clears_room;
	bool connected;
	bool closing;

	const char *provider; /* "verbs", "iwarp" or "tcp" */
	char device[64];      /* empty without one */
	uint32_t inline_send; /* 0 on TCP */
	uint32_t inline_receive;
	bool remote_invalidation;
	bool crc;
	uint32_t request_credits; /* how many calls we let the peer have in flight */
	uint32_t call_credits;	  /* and it us */
	uint32_t requests;	  /* its calls that we have not answered */
	uint32_t calls;		  /* ours that are in flight */
	uint64_t received_bytes;
	uint64_t sent_bytes;
};

/* Returns NULL, with errno set, only for lack of memory. Other failures come through closed(). */
struct xprt *xprt_connect(struct loop *loop, const union address *to,
			  const struct xprt_options *options, const struct xprt_handler *handler,
			  void *owner);
/* Ends the connection at once; what is not yet sent is lost. Harmless if it is closing already. */
void xprt_close(struct xprt *xprt);
/* Whether every request is answered and everything has been sent. */
bool xprt_idle(const struct xprt *xprt);

/* Serving */

#define XPRT_CONTEXT_SIZE 3072

struct xprt_request {
	struct xprt *xprt;
	uint32_t xid;
	/* The whole call as one aligned XDR stream, with Read chunks and their padding in place. */
	struct span call;
	/* The longest reply that can be sent, not counting direct spans that have a Write chunk. */
	uint32_t reply_room;
	uint32_t write_chunks; /* how many the caller offered */
	/* The handler's, uninitialised. */
	alignas(max_align_t) char context[XPRT_CONTEXT_SIZE];
};

/*
 * Send @reply and free @request. The transport holds the spans' buffers for as long as it needs
 * them, and copies spans that have none. Direct spans pair with Write chunks in order. A reply
 * that does not fit what the caller offered becomes ERR_CHUNK. Harmless on a closed connection.
 */
void xprt_reply(struct xprt_request *request, const struct message *reply);
/* Free @request with no reply. The peer's credit for it may be lost. */
void xprt_drop(struct xprt_request *request);

/*
 * A buffer for the reply, from the connection's quota. If this returns NULL, @waiter gets the
 * answer later. Hold at most one for each request.
 */
struct buf *xprt_reply_buffer(struct xprt_request *request, size_t size, struct buf_waiter *waiter);
/* A page buffer for the reply's first direct span; NULL if there is none, or no way to send it. */
struct buf *xprt_reply_pages(struct xprt_request *request, size_t size);

/* Calling */

struct xprt_call {
	/*
	 * All of it must stay as it is until done(). Its XID is the call's. One direct span may be
	 * the whole of a page buffer; if that cannot be sent, or not again, the call ends with
	 * -EOPNOTSUPP, and is for the caller to make anew from memory.
	 */
	struct message message;
	/* The most that the reply can hold, not counting items that go to the sinks. */
	uint32_t reply_max;
	/*
	 * Room for the reply's direct items, in order. Give a length and no data, and the transport
	 * finds the room if it needs any.
	 */
	unsigned int sink_count;
	struct span sinks[MESSAGE_MAX_DIRECT];
	/*
	 * Called exactly once, when the peer can no longer reach any of the call's memory.
	 *
	 * @status: 0; -ECONNRESET if the connection ended first; -ECANCELED; -EMSGSIZE if the call
	 * is too large; -EREMOTEIO for ERR_CHUNK; -EPROTONOSUPPORT for ERR_VERS; -EBADMSG if the
	 * reply contradicts what was offered; -ENOMEM. Only after -EMSGSIZE is it sure not to have
	 * run.
	 */
	void (*done)(struct xprt_call *call, int status);

	/* Set on success, with references that xprt_call_release() drops. */
	struct span reply; /* aligned */
	/*
	 * The first placed_count direct items were taken out of the reply, all but their length
	 * words, and are here. One that has no bytes here is either empty or in the reply, as are
	 * the items after them. TCP places nothing, nor does RDMA if all can go inline.
	 */
	unsigned int placed_count;
	struct span placed[MESSAGE_MAX_DIRECT];

	/* Private. */
	struct list link;
	struct slot *slot;
	int status;
};

/* Calls wait in order for the connection and for credits. */
void xprt_call(struct xprt *xprt, struct xprt_call *call);
/*
 * Give up on a call whose done() has not come, and which then comes soon. If the peer may be
 * using the call's memory, the only way to stop it is taken: the connection is closed.
 */
void xprt_cancel(struct xprt *xprt, struct xprt_call *call);
/* After done(), on the loop. Harmless if the call failed or has been released. */
void xprt_call_release(struct xprt_call *call);

/* Listening */

struct xprt_listen_options {
	struct xprt_options xprt;
	/* [::] takes IPv4 too, and stands for 0.0.0.0 on a host without IPv6. */
	union address address;
	/*
	 * Connections are dealt out to these; with none they stay on the listener's loop.
	 * Copied.
	 */
	struct loop *const *loops;
	unsigned int loop_count;
	/* Shared by any listeners that have one limit, and outlives their connections. Optional. */
	struct xprt_limit *limit;
	/* On the new connection's loop: set its handler and owner, or return false to refuse it. */
	bool (*accept)(struct xprt *xprt, void *arg);
	void *arg;
};

struct xprt_limit {
	unsigned int max_connections;
	_Atomic unsigned int connections;
};

struct xprt_listener;

/* On @loop, or before it runs. Fails with -EADDRINUSE, -EACCES, -ENODEV or another. */
int xprt_listen(struct loop *loop, const struct xprt_listen_options *options,
		struct xprt_listener **listener);
/* With the port that was chosen, if 0 was asked for. */
const union address *xprt_listener_address(const struct xprt_listener *listener);
/* Connections go on. One already dealt out may still reach accept() in its loop's next pass. */
void xprt_unlisten(struct xprt_listener *listener);
