/*
 * A gateway on a thread of its own, between a client and an upstream that the test plays by hand.
 * All on loopback, with the built-in provider for RDMA.
 */
#pragma once

#include "daemon/gateway/gateway.h"
#include "tests/gateway/messages.h"
#include "tests/suite.h"
#include "xprt/base/clock.h"

#define RIG_ADMIT "127.0.0.1(insecure)"
#define RIG_MAX_HELD 256

/* One end of the connections to or from the gateway. */
struct peer {
	struct xprt *xprt; /* the latest, until it closes */
	unsigned int connections;
	unsigned int closures;
	unsigned int received;
	unsigned int taken;
	struct xprt_request *held[RIG_MAX_HELD];
};

struct rig {
	struct loop *loop; /* the test's */
	struct peer client;
	struct peer upstream;
	char upstream_url[64];
	struct gateway *gateway;
	union address listeners[2]; /* the gateway's, by kind */
};

extern struct rig rig;

/* With one route, for NFS and PRIVATE. The client is connected and the upstream listens. */
void rig_start(enum xprt_kind client, enum xprt_kind upstream);
/* Checks that the gateway gives back all its buffers. */
void rig_stop(void);

/* A route to the upstream for NFS and PRIVATE. Its rules last until the next call. */
struct route_config rig_route(const char *clients);
/* Does what a reload does. */
void rig_serve(const struct route_config *routes, unsigned int count);
void rig_connect(void);
void rig_upstream_listen(bool listen);
struct loop_stats rig_stats(void);
/* How many lines that hold @text have been logged since rig_start(). */
unsigned int rig_logged(const char *text);

void rig_run_for(uint64_t time);
/* One pass of the test's loop. Fails the case after @deadline. */
void rig_run_before(uint64_t deadline);
#define RIG_UNTIL(condition)                                                                       \
	do {                                                                                       \
		for (uint64_t deadline = clock_now() + 60 * SECOND; !(condition);)                 \
			rig_run_before(deadline);                                                  \
	} while (0)

struct exchange {
	struct xprt_call call;
	bool done;
	int status;
};

/* @draft's items go as direct spans. With @sink, room is offered for one of the reply's. */
void rig_prepare(struct exchange *exchange, struct draft *draft, uint32_t reply_max, uint32_t sink);
/* The same, and sends it. */
void rig_call(struct peer *from, struct exchange *exchange, struct draft *draft, uint32_t reply_max,
	      uint32_t sink);
/* Waits for the next call at @peer. */
struct xprt_request *rig_take(struct peer *peer);
void rig_reply(struct xprt_request *request, struct draft *draft);
/* Waits for a reply, and releases it. */
struct rpc_reply_header rig_outcome(struct exchange *exchange);
/* A call with no arguments, which the upstream must get and answers. */
void rig_round_trip(uint32_t xid);
