/* Pauses a listener that cannot or should not accept, so that it does not spin. */
#pragma once

#include "xprt/engine/loop.h"

#include <event2/listener.h>

struct gate {
	struct list link;
	struct evconnlistener *listener;
	struct timer timer;
	bool (*full)(const struct gate *gate);
};

/* On the main thread. @gate->full is set, and says when to take no more clients. */
void gate_attach(struct gate *gate, struct loop *loop, struct evconnlistener *listener);
/* Call for each client that is taken. */
void gate_check(struct gate *gate);
void gate_detach(struct gate *gate);
