/*
 * One call at a time to one server, on a loop that runs only in the caller's thread.
 *
 * Unlike an rpc_client it never sends a call twice: programs written for libtirpc's TCP transport
 * count on that, and their servers have no reply cache. A lost connection fails the call in
 * progress, and the next call makes a new one.
 */
#pragma once

#include "rpc/client.h"

#include <pthread.h>

struct channel {
	pthread_mutex_t lock; /* hold it to use an open channel, or its loop */
	struct loop *loop;
	union address server; /* of the latest connection */
	/* Set its message and reply_max, and release it after a call that succeeded. */
	struct xprt_call call;

	/* Private. */
	struct list link;
	struct rpc_client_options options;
	struct xprt *xprt;
	int close_error;
	bool calling;
	int status;
	size_t reply_size; /* of the latest call */
	struct timer timer;
	uint64_t timer_due;
	uint64_t deadline;
};

/* @channel is zeroed. Returns once it is connected. */
int channel_open(struct channel *channel, const char *url);
void channel_close(struct channel *channel);
/* Returns what xprt_call.done() was told, -ETIMEDOUT, or why there is no connection. */
int channel_call(struct channel *channel, uint64_t timeout);
