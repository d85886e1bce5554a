#include "rpc/client.h"

#include "rpc/server.h"
#include "xprt/base/clock.h"

#include <errno.h>

/* The first attempt after losing a connection that had worked is made at once. */
#define FIRST_DELAY (50 * MILLISECOND)
#define LONGEST_DELAY (3 * SECOND)

enum call_state {
	CALL_IDLE,
	CALL_WAITING,
	CALL_SENT,
	CALL_FAILED,
	CALL_PROCESSING
};

struct rpc_client {
	struct loop *loop;
	struct rpc_client_options options;
	struct xprt *xprt;
	struct rpc_attachment attachment; /* if the connection is a server's */
	bool attached;
	bool ever_connected;
	bool destroyed;
	unsigned int address;
	unsigned int failures; /* since the last reply */
	struct timer reconnect;
	uint32_t next_xid;

	struct list calls;  /* waiting or sent, oldest first */
	struct list failed; /* whose done() is due */
	unsigned int processing;
	struct task settle;
	struct timer timeout;
	uint64_t earliest; /* what the timer is set for, or 0 */
};

static void complete(struct rpc_call *call)
{
	struct rpc_client *client = call->client;

	call->state = CALL_IDLE;
	if (client->destroyed)
		loop_defer(client->loop, &client->settle);
	call->done(call);
}

static void fail_later(struct rpc_call *call, int error)
{
	call->error = error;
	call->state = CALL_FAILED;
	list_remove(&call->link);
	list_append(&call->client->failed, &call->link);
	loop_defer(call->client->loop, &call->client->settle);
}

static void settle(struct task *task)
{
	struct rpc_client *client = container_of(task, struct rpc_client, settle);
	struct rpc_call *call;
	struct list due;

	list_init(&due);
	list_splice(&due, &client->failed);
	while ((call = list_pop(&due, struct rpc_call, link)))
		complete(call);
	if (!client->destroyed || client->processing || !list_empty(&client->calls) ||
	    !list_empty(&client->failed) || (client->xprt && !client->attached))
		return;
	list_remove(&client->attachment.link);
	task_cancel(task);
	timer_stop(&client->timeout);
	free(client);
}

static void give_up(struct rpc_call *call, int error)
{
	if (call->state == CALL_WAITING) {
		fail_later(call, error);
	} else if (call->state == CALL_SENT && !call->error) {
		call->error = error;
		xprt_cancel(call->client->xprt, &call->transport);
	}
}

static void give_up_all(struct rpc_client *client, int error)
{
	list_for_each_safe(call, &client->calls, struct rpc_call, link)
		give_up(call, error);
}

void rpc_call_cancel(struct rpc_call *call)
{
	give_up(call, -ECANCELED);
}

static void expire_by(struct rpc_client *client, uint64_t deadline, uint64_t now)
{
	if (client->earliest && client->earliest <= deadline)
		return;
	client->earliest = deadline;
	timer_start(&client->timeout, deadline - now);
}

static void expire_calls(struct timer *timer)
{
	struct rpc_client *client = container_of(timer, struct rpc_client, timeout);
	uint64_t now = client->loop->now;

	client->earliest = 0;
	list_for_each_safe(call, &client->calls, struct rpc_call, link) {
		if (call->deadline > now)
			expire_by(client, call->deadline, now);
		else if (call->deadline)
			give_up(call, -ETIMEDOUT);
	}
}

/* Replies */

static void process(struct work *work)
{
	struct rpc_call *call = container_of(work, struct rpc_call, work);

	call->process(call);
}

static void processed(struct work *work)
{
	struct rpc_call *call = container_of(work, struct rpc_call, work);

	call->client->processing--;
	complete(call);
}

static void take_reply(struct rpc_call *call)
{
	struct xprt_call *transport = &call->transport;

	call->error = 0;
	call->client->failures = 0;
	rpc_parse_reply(&transport->reply, &call->reply);
	/* The caller may keep a reply for as long as it likes without holding up the next. */
	quota_disown(transport->reply.buf);
	for (unsigned int i = 0; i < transport->placed_count; i++)
		quota_disown(transport->placed[i].buf);
}

static void transport_done(struct xprt_call *transport, int status)
{
	struct rpc_call *call = container_of(transport, struct rpc_call, transport);
	struct rpc_client *client = call->client;

	if (status == -ECONNRESET && !call->error && !client->attached) {
		call->state = CALL_WAITING;
		return;
	}
	list_remove(&call->link);
	if (!status)
		take_reply(call);
	else if (!call->error)
		call->error = status;
	if (status || !call->process) {
		complete(call);
		return;
	}
	call->state = CALL_PROCESSING;
	call->work = (struct work){ .run = process, .done = processed };
	client->processing++;
	work_submit(client->loop, call->queue, &call->work);
}

bool rpc_call_decode(struct rpc_call *call, xdrproc_t decode, void *result)
{
	const struct xprt_call *transport = &call->transport;
	struct rpc_stream stream;

	if (call->error || call->reply.status != RPC_SUCCESS)
		return false;

	struct span results = span_slice(&transport->reply, call->reply.size,
					 transport->reply.len - call->reply.size);

	rpc_stream_decode(&stream, &results, transport->placed, transport->placed_count);
	return !decode || decode(&stream.xdr, result);
}

void rpc_call_release(struct rpc_call *call)
{
	xprt_call_release(&call->transport);
	if (call->encoded)
		call->transport.reply_max = call->results_max;
	buf_put(call->encoded);
	call->encoded = NULL;
}

/* Connecting */

static void transmit(struct rpc_call *call)
{
	call->state = CALL_SENT;
	xprt_call(call->client->xprt, &call->transport);
}

static void tell_owner(struct rpc_client *client, int error)
{
	if (client->options.changed && !client->destroyed)
		client->options.changed(client->options.arg, error);
}

static void connected(struct xprt *xprt)
{
	struct rpc_client *client = xprt->owner;

	client->ever_connected = true;
	list_for_each(call, &client->calls, struct rpc_call, link)
		transmit(call);
	tell_owner(client, 0);
}

static void lost(struct rpc_client *client, int error)
{
	const struct rpc_client_options *options = &client->options;
	unsigned int rounds = client->failures++ / options->address_count;

	client->xprt = NULL;
	if (client->destroyed) {
		loop_defer(client->loop, &client->settle);
		return;
	}
	/* An address that has just worked gets a second chance. */
	if (!client->ever_connected || client->failures > 1)
		client->address = (client->address + 1) % options->address_count;
	if (!client->ever_connected && !options->patient &&
	    client->failures == options->address_count) {
		client->failures = 0;
		give_up_all(client, error);
	} else {
		uint64_t delay = MIN(FIRST_DELAY << MIN(rounds, 16) >> 1, LONGEST_DELAY);

		timer_start(&client->reconnect, rounds ? delay : 0);
	}
	tell_owner(client, error);
}

static void closed(struct xprt *xprt, int error)
{
	lost(xprt->owner, error);
}

static void called_back(struct xprt_request *request)
{
	struct rpc_client *client = request->xprt->owner;

	rpc_server_dispatch(client->options.callbacks, request);
}

static void connect_now(struct rpc_client *client)
{
	static const struct xprt_handler calling = { connected, NULL, closed };
	static const struct xprt_handler serving = { connected, called_back, closed };
	const struct rpc_client_options *options = &client->options;

	client->xprt =
		xprt_connect(client->loop, &options->addresses[client->address], &options->xprt,
			     options->callbacks ? &serving : &calling, client);
	if (!client->xprt)
		timer_start(&client->reconnect, FIRST_DELAY);
}

static void reconnect(struct timer *timer)
{
	struct rpc_client *client = container_of(timer, struct rpc_client, reconnect);

	client->loop->stats.reconnects++;
	connect_now(client);
}

/* Calls */

static void submit(struct rpc_client *client, struct rpc_call *call)
{
	call->client = client;
	call->error = 0;
	call->state = CALL_WAITING;
	call->deadline = 0;
	call->transport.done = transport_done;
	call->transport.reply = (struct span){ 0 };
	call->transport.placed_count = 0;
	list_append(&client->calls, &call->link);
	if (call->timeout) {
		uint64_t now = clock_now();

		call->deadline = now + call->timeout;
		expire_by(client, call->deadline, now);
	}
	if (client->destroyed || (client->attached && !client->xprt))
		fail_later(call, client->destroyed ? -ECANCELED : -ECONNRESET);
	else if (client->attached || (client->xprt && client->xprt->connected))
		transmit(call);
	else if (!client->xprt && !timer_running(&client->reconnect))
		connect_now(client);
}

void rpc_client_submit(struct rpc_client *client, struct rpc_call *call)
{
	call->encoded = NULL;
	submit(client, call);
}

int rpc_client_call(struct rpc_client *client, struct rpc_call *call, xdrproc_t encode, void *args,
		    size_t args_max)
{
	struct xprt_call *transport = &call->transport;
	struct rpc_stream stream;

	if (args_max > MESSAGE_MAX_SIZE)
		return -EMSGSIZE;

	struct buf *buf = buf_alloc(client->loop, RPC_CALL_HEADER_MAX + args_max);

	if (!buf)
		return -ENOMEM;
	call->header.xid = client->next_xid++;
	rpc_stream_encode(&stream, &(struct span){ buf->data, buf, buf->size, false },
			  &transport->message);
	stream.at = rpc_put_call(buf->data, &call->header);
	if (encode && !encode(&stream.xdr, args)) {
		buf_put(buf);
		return -EMSGSIZE;
	}
	rpc_stream_finish(&stream);
	call->encoded = buf;
	call->results_max = transport->reply_max;
	transport->reply_max = MIN(transport->reply_max, MESSAGE_MAX_SIZE) + RPC_REPLY_HEADER_MAX;
	submit(client, call);
	return 0;
}

/* Clients */

static struct rpc_client *allocate(struct loop *loop)
{
	struct rpc_client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;
	client->loop = loop;
	client->next_xid = arc4random();
	list_init(&client->attachment.link);
	list_init(&client->calls);
	list_init(&client->failed);
	task_init(&client->settle, settle);
	timer_init(&client->reconnect, loop, reconnect);
	timer_init(&client->timeout, loop, expire_calls);
	return client;
}

struct rpc_client *rpc_client_create(struct loop *loop, const struct rpc_client_options *options)
{
	struct rpc_client *client = allocate(loop);

	if (client) {
		client->options = *options;
		client->options.address_count = MAX(options->address_count, 1);
		connect_now(client);
	}
	return client;
}

static void detached(struct rpc_attachment *attachment)
{
	container_of(attachment, struct rpc_client, attachment)->xprt = NULL;
}

struct rpc_client *rpc_client_attach(struct rpc_connection *connection)
{
	struct rpc_client *client = allocate(connection->xprt->loop);

	if (client) {
		client->xprt = connection->xprt;
		client->attached = true;
		client->attachment.closed = detached;
		list_append(&connection->attachments, &client->attachment.link);
	}
	return client;
}

void rpc_client_destroy(struct rpc_client *client)
{
	client->destroyed = true;
	timer_stop(&client->reconnect);
	if (client->xprt && !client->attached)
		xprt_close(client->xprt);
	give_up_all(client, -ECANCELED);
	loop_defer(client->loop, &client->settle);
}

const struct xprt *rpc_client_xprt(const struct rpc_client *client)
{
	return client->xprt && client->xprt->connected ? client->xprt : NULL;
}
