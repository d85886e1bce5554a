#include "rpc/lib/tirpc/channel.h"

#include "rpc/lib/setup.h"
#include "xprt/base/clock.h"
#include "xprt/engine/device.h"

#include <errno.h>

/* After a pause this long, look whether the server has hung up before sending it anything. */
#define LONG_PAUSE MILLISECOND

static pthread_mutex_t channels_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list channels = { &channels, &channels };

/* Between calls a channel's loop stands still, and would keep for ever what it has pinned. */
static void shed_idle_channels(void)
{
	pthread_mutex_lock(&channels_lock);
	list_for_each(channel, &channels, struct channel, link) {
		if (pthread_mutex_trylock(&channel->lock))
			continue;
		devices_shed(channel->loop);
		pthread_mutex_unlock(&channel->lock);
	}
	pthread_mutex_unlock(&channels_lock);
}

static void connection_closed(struct xprt *xprt, int error)
{
	struct channel *channel = xprt->owner;

	channel->xprt = NULL;
	channel->close_error = error ? error : -ECONNRESET;
}

static const struct xprt_handler handler = { .closed = connection_closed };

static void call_done(struct xprt_call *call, int status)
{
	struct channel *channel = container_of(call, struct channel, call);

	channel->calling = false;
	channel->status = status;
	channel->reply_size = status ? 0 : call->reply.len;
}

/* The timer has only to end the loop's sleep. */
static void timer_expired(struct timer *timer)
{
	container_of(timer, struct channel, timer)->timer_due = 0;
}

/* Runs one pass, unless the deadline has come. A timer that an earlier call set will often do. */
static bool wait_for_progress(struct channel *channel)
{
	uint64_t now = clock_now();

	if (now >= channel->deadline)
		return false;
	if (!channel->timer_due || channel->timer_due > channel->deadline) {
		channel->timer_due = channel->deadline;
		timer_start(&channel->timer, channel->deadline - now);
	}
	loop_run_once(channel->loop, true);
	return true;
}

static void disconnect(struct channel *channel)
{
	if (channel->xprt)
		xprt_close(channel->xprt);
	while (channel->xprt)
		loop_run_once(channel->loop, true);
}

static int connect_to(struct channel *channel, const union address *server)
{
	channel->xprt =
		xprt_connect(channel->loop, server, &channel->options.xprt, &handler, channel);
	if (!channel->xprt)
		return -ENOMEM;
	while (channel->xprt && (!channel->xprt->connected || channel->xprt->closing))
		if (!wait_for_progress(channel)) {
			disconnect(channel);
			return -ETIMEDOUT;
		}
	if (!channel->xprt)
		return channel->close_error;
	channel->server = *server;
	return 0;
}

static int connect_to_any(struct channel *channel)
{
	int error = -ENXIO;

	disconnect(channel);
	for (unsigned int i = 0; error && i < channel->options.address_count; i++)
		error = connect_to(channel, &channel->options.addresses[i]);
	return error;
}

int channel_open(struct channel *channel, const char *url)
{
	int error = library_open_handle(url, &channel->options, &channel->loop);

	if (error)
		return error;
	pthread_mutex_init(&channel->lock, NULL);
	list_init(&channel->link);
	devices_on_shortage(shed_idle_channels);
	channel->options.xprt.credits = 1;
	channel->call.done = call_done;
	timer_init(&channel->timer, channel->loop, timer_expired);
	/* The transport bounds each attempt. */
	channel->deadline = clock_now() + (RPC_CLIENT_MAX_ADDRESSES + 1) * XPRT_CONNECT_TIMEOUT;
	error = connect_to_any(channel);
	if (error) {
		channel_close(channel);
		return error;
	}
	pthread_mutex_lock(&channels_lock);
	list_append(&channels, &channel->link);
	pthread_mutex_unlock(&channels_lock);
	return 0;
}

void channel_close(struct channel *channel)
{
	pthread_mutex_lock(&channels_lock);
	list_remove(&channel->link);
	pthread_mutex_unlock(&channels_lock);
	pthread_mutex_destroy(&channel->lock);
	disconnect(channel);
	timer_stop(&channel->timer);
	loop_destroy(channel->loop);
}

int channel_call(struct channel *channel, uint64_t timeout)
{
	uint64_t now = clock_now();

	channel->deadline = now + timeout;
	if (now - channel->loop->now > LONG_PAUSE)
		loop_run_once(channel->loop, false);
	if (!channel->xprt || channel->xprt->closing) {
		int error = connect_to_any(channel);

		if (error)
			return error;
	}

	channel->loop->message_size =
		MAX(message_size(&channel->call.message), channel->reply_size);
	channel->calling = true;
	xprt_call(channel->xprt, &channel->call);
	while (channel->calling && wait_for_progress(channel))
		;
	if (!channel->calling)
		return channel->status;

	/* The call keeps the only credit until it is answered, so the connection must go. */
	disconnect(channel);
	return channel->status ? -ETIMEDOUT : 0;
}
