/*
 * An echo server and its clients on one loop, which the test runs. PROVIDER and ADDRESS in the
 * environment choose the provider and the address to listen on.
 *
 * An echo call is its XID, its type, whether the reply's items are direct, and then opaques.
 */
#pragma once

#include "tests/suite.h"
#include "xprt/base/clock.h"
#include "xprt/xprt.h"

#define ECHO_PREFIX 12
#define PATIENCE (60 * SECOND)

struct fixture {
	struct loop *loop;
	struct xprt_options options;
	struct xprt_listener *listener;
	union address address;
	struct xprt_limit limit;
	struct xprt *accepted; /* the latest, while it is open */
	int server_error;      /* of the latest to close */
	unsigned int served;
	bool holding; /* requests go to held[] instead of being answered */
	struct xprt_request *held[XPRT_MAX_CREDITS];
	unsigned int held_count;
	unsigned int descriptors;
};

extern struct fixture fixture;

void fixture_start(struct xprt_options options);
/* Checks that descriptors and the loop's gauges are back where they began. */
void fixture_stop(void);
void fixture_release_held(void);
/* One pass, of at most a few milliseconds. */
void fixture_step(void);

#define RUN_UNTIL(condition)                                                                       \
	do {                                                                                       \
		for (uint64_t deadline = clock_now() + PATIENCE;                                   \
		     !(condition) && clock_now() < deadline;)                                      \
			fixture_step();                                                            \
		REQUIRE(condition);                                                                \
	} while (0)

struct client {
	struct xprt *xprt; /* NULL once closed */
	int error;
};

void client_open(struct client *client, const union address *address,
		 const struct xprt_options *options);
void client_close(struct client *client);

struct echo {
	struct xprt_call call;
	uint8_t *bytes; /* the call as XDR */
	size_t size;
	bool done;
	int status;
};

enum echo_flag {
	DIRECT_CALL = 1,
	DIRECT_REPLY = 2,
	OWN_SINKS = 4
};

void echo_prepare(struct echo *echo, const uint32_t *lengths, unsigned int count,
		  unsigned int flags);
/* Whether it succeeded with the right reply. Frees what it holds. */
bool echo_finish(struct echo *echo);
bool echo_round_trip(struct xprt *xprt, const uint32_t *lengths, unsigned int count,
		     unsigned int flags);
