/* Listening on either transport, and dealing connections out to loops. */
#include "xprt/connection.h"

#include "xprt/base/log.h"
#include "xprt/socket/socket.h"

#include <errno.h>
#include <stdatomic.h>

static void reject_socket(void *endpoint)
{
	socket_reject(endpoint, NULL, 0);
}

/* TCP needs only the listening part of a provider. */
static const struct provider plain_tcp = {
	.listen = socket_listen,
	.unlisten = socket_unlisten,
	.reject = reject_socket,
};

struct xprt_listener {
	struct listener listener;
	struct xprt_listen_options options;
	unsigned int next;
	struct loop *loops[];
};

/* A connection on its way to its loop. The listener may be gone when it gets there. */
struct arrival {
	struct task task;
	struct loop *loop;
	struct xprt_listen_options options;
	union address peer;
	void *endpoint;
};

static void turn_away(const struct xprt_listen_options *options, void *endpoint)
{
	options->xprt.provider->reject(endpoint);
	if (options->limit)
		options->limit->connections--;
}

static void arrive(struct task *task)
{
	struct arrival *arrival = container_of(task, struct arrival, task);
	const struct xprt_listen_options *options = &arrival->options;
	struct connection *connection =
		connection_create(arrival->loop, &arrival->peer, &options->xprt, true);

	if (connection && options->accept(&connection->xprt, options->arg)) {
		connection->limit = options->limit;
		connection_start(connection, arrival->endpoint);
	} else {
		if (connection)
			connection_discard(connection);
		turn_away(options, arrival->endpoint);
	}
	free(arrival);
}

static void incoming(struct listener *listener, void *endpoint, const union address *peer)
{
	struct xprt_listener *self = container_of(listener, struct xprt_listener, listener);
	struct xprt_limit *limit = self->options.limit;

	if (limit && ++limit->connections > limit->max_connections) {
		log_warning("%s: refused: there are %u connections already; raise max-connections",
			    address_format(peer).text, limit->max_connections);
		turn_away(&self->options, endpoint);
		return;
	}

	struct arrival *arrival = malloc(sizeof(*arrival));

	if (!arrival) {
		turn_away(&self->options, endpoint);
		return;
	}
	task_init(&arrival->task, arrive);
	arrival->loop = listener->loop;
	if (self->options.loop_count)
		arrival->loop = self->loops[self->next++ % self->options.loop_count];
	arrival->options = self->options;
	arrival->peer = *peer;
	arrival->endpoint = endpoint;
	loop_post(arrival->loop, &arrival->task);
}

static int start_listening(struct xprt_listener *self)
{
	const struct provider *provider = self->options.xprt.provider;
	union address *address = &self->listener.address;
	int rc = provider->listen(&self->listener);

	if (rc == -EAFNOSUPPORT && address_is_wildcard(address)) {
		uint16_t port = address_port(address);

		*address =
			(union address){ .v4 = { .sin_family = AF_INET, .sin_port = htons(port) } };
		rc = provider->listen(&self->listener);
	}
	return rc;
}

int xprt_listen(struct loop *loop, const struct xprt_listen_options *options,
		struct xprt_listener **listener)
{
	struct xprt_listener *self =
		calloc(1, sizeof(*self) + options->loop_count * sizeof(void *));

	if (!self)
		return -ENOMEM;
	self->listener = (struct listener){ loop, options->address, incoming, NULL };
	self->options = *options;
	for (unsigned int i = 0; i < options->loop_count; i++)
		self->loops[i] = options->loops[i];
	if (options->xprt.kind == XPRT_TCP)
		self->options.xprt.provider = &plain_tcp;
	else if (!options->xprt.provider)
		self->options.xprt.provider = provider_choose("auto", NULL, 0);

	int rc = start_listening(self);

	if (rc)
		free(self);
	else
		*listener = self;
	return rc;
}

const union address *xprt_listener_address(const struct xprt_listener *listener)
{
	return &listener->listener.address;
}

void xprt_unlisten(struct xprt_listener *listener)
{
	listener->options.xprt.provider->unlisten(&listener->listener);
	free(listener);
}
