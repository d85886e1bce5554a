#include "daemon/gateway/state.h"
#include "xprt/base/log.h"

#include <unistd.h>

#define DRAIN_POLL_MICROSECONDS 1000

struct gateway *gateway_create(const struct gateway_options *options)
{
	struct gateway *gateway =
		calloc(1, sizeof(*gateway) + options->loop_count * sizeof(gateway->loops[0]));

	if (!gateway) {
		log_error("cannot start the gateway: out of memory");
		return NULL;
	}
	gateway->xprt = options->xprt;
	if (options->tcp_address)
		gateway->listeners[XPRT_TCP] = *options->tcp_address;
	if (options->rdma_address)
		gateway->listeners[XPRT_RDMA] = *options->rdma_address;
	list_init(&gateway->upstreams);
	list_init(&gateway->generations);
	cycle_watch_init(&gateway->cycles);
	gateway->loop_count = options->loop_count;
	for (unsigned int i = 0; i < options->loop_count; i++) {
		gateway->loops[i].loop = options->loops[i];
		list_init(&gateway->loops[i].links);
	}
	return gateway;
}

struct drain {
	const struct list *links;
	bool done;
};

static void check_drained(void *arg)
{
	struct drain *drain = arg;

	drain->done = list_empty(drain->links);
}

void gateway_destroy(struct gateway *gateway)
{
	/* Upstream connections close a few passes after their clients. */
	for (unsigned int i = 0; i < gateway->loop_count; i++) {
		struct drain drain = { &gateway->loops[i].links, false };

		while (loop_call(gateway->loops[i].loop, check_drained, &drain), !drain.done)
			usleep(DRAIN_POLL_MICROSECONDS);
	}
	cycle_watch_destroy(&gateway->cycles);
	free(gateway);
}
