/* Listening, on one device or on all, including those that are added later. */
#include "xprt/base/log.h"
#include "xprt/verbs/verbs.h"

#define BACKLOG 1024
#define RETRY_DELAY SECOND

struct verbs_listener {
	struct cm_handler handler;
	struct listener *owner;
	struct channel *channel;
	struct rdma_cm_id *id;
	/* For [::]. One id could take both families, but not on iWARP. */
	struct rdma_cm_id *ipv4_id;
	struct timer retry;
};

/* Any id that is bound to a device has made librdmacm open it, and so it is ours to close. */
static void note_device(const struct rdma_cm_id *id)
{
	struct adapter *adapter = id->verbs ? adapter_get(id->verbs) : NULL;

	if (adapter)
		adapter_put(adapter);
}

/* Writes back the port that was chosen. */
static int listen_at(struct verbs_listener *listener, union address *address,
		     struct rdma_cm_id **result)
{
	struct rdma_cm_id *id;
	int yes = 1;

	if (rdma_create_id(listener->channel->cm, &id, &listener->handler, RDMA_PS_TCP))
		return verbs_error(errno);
	if (rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &yes, sizeof(yes)) ||
	    rdma_bind_addr(id, &address->any) || rdma_listen(id, BACKLOG)) {
		int error = verbs_error(errno);

		rdma_destroy_id(id);
		return error;
	}
	note_device(id);
	address_set_port(address, ntohs(rdma_get_src_port(id)));
	*result = id;
	return 0;
}

static void close_ids(struct verbs_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	if (listener->ipv4_id)
		rdma_destroy_id(listener->ipv4_id);
	listener->id = NULL;
	listener->ipv4_id = NULL;
}

static int open_ids(struct verbs_listener *listener)
{
	union address *address = &listener->owner->address;
	int error = listen_at(listener, address, &listener->id);

	if (error || address->any.sa_family != AF_INET6 || !address_is_wildcard(address))
		return error;

	union address ipv4 = { .v4 = { .sin_family = AF_INET, .sin_port = address->v6.sin6_port } };

	error = listen_at(listener, &ipv4, &listener->ipv4_id);
	if (error)
		close_ids(listener);
	return error;
}

static void listen_again(struct timer *timer)
{
	struct verbs_listener *listener = container_of(timer, struct verbs_listener, retry);

	if (open_ids(listener))
		timer_start(timer, RETRY_DELAY);
	else
		log_info("listening again on %s", address_format(&listener->owner->address).text);
}

static void take_request(struct listener *owner, const struct rdma_cm_event *event)
{
	union address peer;

	note_device(event->id);
	address_set(&peer, rdma_get_peer_addr(event->id));

	struct endpoint *endpoint = endpoint_from_request(event);

	if (endpoint)
		owner->incoming(owner, endpoint, &peer);
	else
		log_warning("%s: refused for lack of memory or descriptors",
			    address_format(&peer).text);
}

static void on_event(struct cm_handler *handler, const struct rdma_cm_event *event)
{
	struct verbs_listener *listener = container_of(handler, struct verbs_listener, handler);

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		take_request(listener->owner, event);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		log_warning("%s: %s; waiting for a device that has this address",
			    address_format(&listener->owner->address).text,
			    rdma_event_str(event->event));
		close_ids(listener);
		timer_start(&listener->retry, RETRY_DELAY);
		break;
	default:
		log_debug("%s: %s, status %d", address_format(&listener->owner->address).text,
			  rdma_event_str(event->event), event->status);
	}
}

int verbs_listen(struct listener *owner)
{
	struct verbs_listener *listener = calloc(1, sizeof(*listener));

	if (!listener)
		return -ENOMEM;
	listener->handler.event = on_event;
	listener->owner = owner;
	timer_init(&listener->retry, owner->loop, listen_again);
	owner->state = listener;

	int error = channel_get(owner->loop, &listener->channel);

	if (!error)
		error = open_ids(listener);
	if (error)
		verbs_unlisten(owner);
	return error;
}

void verbs_unlisten(struct listener *owner)
{
	struct verbs_listener *listener = owner->state;

	timer_stop(&listener->retry);
	close_ids(listener);
	if (listener->channel)
		channel_put(listener->channel);
	free(listener);
	owner->state = NULL;
}
