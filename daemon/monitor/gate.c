#include "daemon/monitor/gate.h"

#define PAUSE (100 * MILLISECOND)

static struct list gates = { &gates, &gates };

static void pause_gate(struct gate *gate)
{
	evconnlistener_disable(gate->listener);
	timer_start(&gate->timer, PAUSE);
}

void gate_check(struct gate *gate)
{
	if (gate->full(gate))
		pause_gate(gate);
}

static void reopen(struct timer *timer)
{
	struct gate *gate = container_of(timer, struct gate, timer);

	evconnlistener_enable(gate->listener);
	gate_check(gate);
}

/* Out of descriptors, most likely. The argument belongs to the listener's owner. */
static void accept_failed(struct evconnlistener *listener, UNUSED void *arg)
{
	list_for_each(gate, &gates, struct gate, link)
		if (gate->listener == listener)
			pause_gate(gate);
}

void gate_attach(struct gate *gate, struct loop *loop, struct evconnlistener *listener)
{
	gate->listener = listener;
	list_append(&gates, &gate->link);
	timer_init(&gate->timer, loop, reopen);
	evconnlistener_set_error_cb(listener, accept_failed);
}

void gate_detach(struct gate *gate)
{
	if (!gate->listener)
		return;
	timer_stop(&gate->timer);
	list_remove(&gate->link);
}
