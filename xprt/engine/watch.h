/* Notices a transfer that has stalled, without touching a timer for each message. */
#pragma once

#include "xprt/engine/loop.h"

struct watch {
	struct timer timer;
	void (*stalled)(struct watch *watch);
	uint64_t timeout;
	unsigned int strikes;
	bool waiting;
	bool ticking;
};

/* @stalled comes after 1 to 1.25 times @timeout of waiting with no progress. */
void watch_init(struct watch *watch, struct loop *loop, uint64_t timeout,
		void (*stalled)(struct watch *watch));
void watch_start_ticking(struct watch *watch);
void watch_stop(struct watch *watch);

static inline void watch_set_waiting(struct watch *watch, bool waiting)
{
	watch->waiting = waiting;
	if (!waiting)
		watch->strikes = 0;
	else if (!watch->ticking)
		watch_start_ticking(watch);
}

/* Count whole units, not bytes, or a peer that trickles would hold its memory for ever. */
static inline void watch_progress(struct watch *watch)
{
	watch->strikes = 0;
}
