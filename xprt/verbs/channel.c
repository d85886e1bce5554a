#include "xprt/verbs/channel.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* So that a storm of connections leaves time for the ones that exist. */
#define CM_BUDGET 16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list channels = { &channels, &channels };
static struct rdma_event_channel *parking;

static bool dispatch_cm_event(struct channel *channel)
{
	struct rdma_cm_event *original;
	uint8_t private_data[UINT8_MAX];

	if (rdma_get_cm_event(channel->cm, &original))
		return false;

	struct rdma_cm_event event = *original;
	/* A new id starts with its listener's context. */
	struct cm_handler *handler = event.id->context;

	if (event.param.conn.private_data) {
		memcpy(private_data, event.param.conn.private_data,
		       event.param.conn.private_data_len);
		event.param.conn.private_data = private_data;
	}
	rdma_ack_cm_event(original);
	handler->event(handler, &event);
	return true;
}

static void on_cm_ready(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
	struct channel *channel = arg;

	channel->users++;
	for (int i = 0; i < CM_BUDGET && dispatch_cm_event(channel); i++)
		;
	channel_put(channel);
}

static void on_adapters_ready(UNUSED evutil_socket_t fd, UNUSED short what, UNUSED void *arg)
{
	adapters_run();
}

static void on_alarms_ready(evutil_socket_t fd, UNUSED short what, void *arg)
{
	struct channel *channel = arg;
	struct alarm *alarm;
	eventfd_t count;

	eventfd_read(fd, &count);
	channel->users++;
	while ((alarm = alarm_next(&channel->alarms)))
		alarm->raised(alarm);
	channel_put(channel);
}

static int add_control_event(struct channel *channel, struct event *event, int fd,
			     event_callback_fn callback)
{
	event_assign(event, channel->loop->base, fd, EV_READ | EV_PERSIST, callback, channel);
	event_priority_set(event, LOOP_CONTROL);
	return event_add(event, NULL);
}

/* Now, and not when the first client comes, for by then descriptors may be short. */
static bool open_parking(void)
{
	pthread_mutex_lock(&lock);
	if (!parking)
		parking = rdma_create_event_channel();

	bool open = parking;

	pthread_mutex_unlock(&lock);
	return open;
}

static int open_channel(struct channel *channel)
{
	int adapters_fd = adapters_discover();

	if (adapters_fd < 0)
		return adapters_fd;
	if (!open_parking())
		return -errno;
	channel->alarms.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (channel->alarms.fd < 0)
		return -errno;
	channel->cm = rdma_create_event_channel();
	if (!channel->cm || evutil_make_socket_nonblocking(channel->cm->fd))
		return -errno;
	if (add_control_event(channel, &channel->cm_ready, channel->cm->fd, on_cm_ready) ||
	    add_control_event(channel, &channel->adapters_ready, adapters_fd, on_adapters_ready) ||
	    add_control_event(channel, &channel->alarms_ready, channel->alarms.fd, on_alarms_ready))
		return -ENOMEM;
	return 0;
}

static struct channel *find(const struct loop *loop)
{
	struct channel *found = NULL;

	pthread_mutex_lock(&lock);
	list_for_each(channel, &channels, struct channel, link) {
		if (channel->loop == loop)
			found = channel;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

int channel_get(struct loop *loop, struct channel **result)
{
	struct channel *channel = find(loop);

	if (channel) {
		channel->users++;
		*result = channel;
		return 0;
	}
	channel = calloc(1, sizeof(*channel));
	if (!channel)
		return -ENOMEM;
	channel->loop = loop;
	channel->users = 1;
	channel->alarms.fd = -1;
	list_init(&channel->alarms.raised);
	pthread_mutex_lock(&lock);
	list_append(&channels, &channel->link);
	pthread_mutex_unlock(&lock);

	int error = open_channel(channel);

	if (error)
		channel_put(channel);
	else
		*result = channel;
	return error;
}

void channel_put(struct channel *channel)
{
	struct event *events[] = { &channel->cm_ready, &channel->adapters_ready,
				   &channel->alarms_ready };

	if (--channel->users)
		return;
	pthread_mutex_lock(&lock);
	list_remove(&channel->link);
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (event_initialized(events[i]))
			event_del(events[i]);
	}
	if (channel->cm)
		rdma_destroy_event_channel(channel->cm);
	if (channel->alarms.fd >= 0)
		close(channel->alarms.fd);
	free(channel);
}

int channel_park(struct rdma_cm_id *id)
{
	return rdma_migrate_id(id, parking) ? -errno : 0;
}
