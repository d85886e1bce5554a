#include "xprt/engine/watch.h"

#define TICKS_PER_TIMEOUT 4

static void tick(struct timer *timer)
{
	struct watch *watch = container_of(timer, struct watch, timer);

	watch->ticking = false;
	if (!watch->waiting)
		return;
	if (++watch->strikes > TICKS_PER_TIMEOUT)
		watch->stalled(watch);
	else
		watch_start_ticking(watch);
}

void watch_init(struct watch *watch, struct loop *loop, uint64_t timeout,
		void (*stalled)(struct watch *watch))
{
	*watch = (struct watch){ .stalled = stalled, .timeout = timeout };
	timer_init(&watch->timer, loop, tick);
}

void watch_start_ticking(struct watch *watch)
{
	watch->ticking = true;
	timer_start(&watch->timer, watch->timeout / TICKS_PER_TIMEOUT);
}

void watch_stop(struct watch *watch)
{
	watch->waiting = false;
	watch->ticking = false;
	timer_stop(&watch->timer);
}
