#include "xprt/engine/loop.h"

#include "xprt/base/clock.h"

static void fire(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct timer *timer = arg;

	timer->loop->now = clock_now();
	timer->expired(timer);
}

void timer_init(struct timer *timer, struct loop *loop, void (*expired)(struct timer *timer))
{
	timer->loop = loop;
	timer->expired = expired;
	evtimer_assign(&timer->event, loop->base, fire, timer);
	event_priority_set(&timer->event, LOOP_CONTROL);
}

void timer_start(struct timer *timer, uint64_t delay)
{
	struct timeval timeout = clock_timeval(delay);

	evtimer_add(&timer->event, &timeout);
}

void timer_stop(struct timer *timer)
{
	evtimer_del(&timer->event);
}

bool timer_running(const struct timer *timer)
{
	return evtimer_pending(&timer->event, NULL);
}
