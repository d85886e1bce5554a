/*
 * Notices a route that comes back to us by a way that no address shows: through another gateway, a
 * load balancer or NAT. There, one call opens connection after connection, and none is answered.
 * Any thread; the lock is taken twice for each connection.
 */
#pragma once

#include "rpc/header.h"

#include <pthread.h>

/* How many unanswered connections may begin with the same call. */
#define CYCLE_MAX_LAPS 8

struct cycle_watch {
	pthread_mutex_t lock;
	struct list openings;
};

/* The first call on an upstream connection. */
struct opening {
	struct list link;
	bool watched; /* the owner's to read; false to begin with */
	uint32_t xid;
	uint32_t program;
};

void cycle_watch_init(struct cycle_watch *watch);
void cycle_watch_destroy(struct cycle_watch *watch);

/* False, and nothing is added, if @call is going round in circles. */
bool cycle_watch_add(struct cycle_watch *watch, struct opening *opening,
		     const struct rpc_call_header *call);
/* At the first reply, or the end. Harmless if it is not watched. */
void cycle_watch_remove(struct cycle_watch *watch, struct opening *opening);
