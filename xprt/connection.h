/* What the RDMA and TCP transports share: the life of a connection, and the calls made on it. */
#pragma once

#include "xprt/xprt.h"

#define RPC_TYPE_CALL 0
#define RPC_TYPE_REPLY 1
/* The XID and the message type. */
#define RPC_PREFIX_SIZE 8

/* A call that has been sent. Each transport embeds it in a structure of its own. */
struct slot {
	struct list link;
	struct xprt_call *call; /* NULL once given up: the slot then only holds the credit */
	uint32_t xid;
	bool answered; /* the outcome is known, but the peer may still reach the memory */
	int status;
};

struct connection;

struct transport {
	size_t size; /* of the structure that begins with a struct connection */
	/* Cannot fail; only after it is the connection ever shut down. */
	void (*init)(struct connection *connection);
	int (*connect)(struct connection *connection);
	/* Takes the endpoint, also when it fails. */
	int (*adopt)(struct connection *connection, void *endpoint);
	/* Stops all traffic, and leads to connection_ended() from a later callback. */
	void (*shut_down)(struct connection *connection);
	bool (*sent_all)(const struct connection *connection);

	/* Both free the request, after connection_request_ended(). */
	void (*reply)(struct xprt_request *request, const struct message *reply);
	void (*drop)(struct xprt_request *request);
	bool (*takes_pages)(const struct xprt_request *request, size_t size);

	/* Calls slot_start() and returns 0; or returns -EAGAIN, and later calls calls_start(). */
	int (*send_call)(struct connection *connection, struct xprt_call *call);
	/* Whether the peer, or the socket, may still touch memory that belongs to the caller. */
	bool (*lends_memory)(const struct connection *connection, const struct slot *slot);
	void (*free_slot)(struct connection *connection, struct slot *slot);
};

struct connection {
	struct xprt xprt;
	const struct transport *transport;
	struct xprt_options options; /* with the defaults filled in */
	/* One until it has ended, one for each request, and one while calls wait to be told. */
	unsigned int refs;
	int error;
	struct xprt_limit *limit;
	struct quota *quotas[QUOTA_KINDS]; /* NULL once it has ended */
	struct timer handshake;

	struct list queued; /* calls that wait for a credit */
	struct list slots;  /* oldest first */
	unsigned int abandoned;
	struct list finished; /* calls whose done() is due */
	struct task tell_finished;
};

extern const struct transport rdma_transport;
extern const struct transport tcp_transport;

static inline struct connection *connection_of(const struct xprt *xprt)
{
	return container_of(xprt, struct connection, xprt);
}

/* connection.c */
struct connection *connection_create(struct loop *loop, const union address *peer,
				     const struct xprt_options *options, bool accepted);
/* Connects, or with an @endpoint adopts it. */
void connection_start(struct connection *connection, void *endpoint);
/* For one that was never started. */
void connection_discard(struct connection *connection);
void connection_established(struct connection *connection);
void connection_fail(struct connection *connection, int error, const char *reason);
void connection_ended(struct connection *connection);
void connection_put(struct connection *connection);
void connection_count_received(struct connection *connection, size_t bytes);
void connection_count_sent(struct connection *connection, size_t bytes);
void connection_request_began(struct connection *connection, struct xprt_request *request);
/* May free the connection, if it has ended. */
void connection_request_ended(struct connection *connection);
/* A copy of @span in a buffer of its own. Without memory, fails the connection. */
bool connection_copy_span(struct connection *connection, const struct span *span,
			  struct span *copy);

/* calls.c */
void calls_init(struct connection *connection);
void calls_start(struct connection *connection);
/* When the connection has ended. */
void calls_finish_all(struct connection *connection);
void slot_start(struct connection *connection, struct slot *slot, struct xprt_call *call);
struct slot *slot_find(const struct connection *connection, uint32_t xid);
/* Frees the slot and calls done(), so never from inside a function of xprt.h. */
void slot_finish(struct connection *connection, struct slot *slot, int status);
