/* Setting a connection up, keeping Receives posted, and sorting what arrives. */
#include "xprt/rdma/rdma.h"

#include "xprt/memlock.h"

#include <errno.h>
#include <stdio.h>

/* Linux reuses the credit of a call that a signal interrupted, although we still have the call. */
#define SPARE_RECEIVES 8

static struct rdma *qp_owner(struct qp *qp)
{
	return container_of(qp, struct rdma, qp);
}

static uint32_t receives_owed(const struct rdma *rdma)
{
	const struct xprt *xprt = &rdma->connection.xprt;
	uint32_t allowed = xprt->request_credits + SPARE_RECEIVES + xprt->calls;

	return allowed - MIN(allowed, xprt->requests + rdma->receives);
}

static bool is_call(const struct rdma *rdma, const struct rdma_header *header, const uint8_t *data,
		    uint32_t len)
{
	if (header->procedure == RDMA_ERROR)
		return false;
	if (header->procedure == RDMA_MSG && len - header->size >= RPC_PREFIX_SIZE)
		return load_be32(data + header->size + 4) != RPC_TYPE_REPLY;
	return rdma->connection.xprt.accepted || header->read_count;
}

/* Takes the reference to @buf. */
static void sort_message(struct rdma *rdma, struct buf *buf, const struct wc *wc)
{
	struct xprt *xprt = &rdma->connection.xprt;
	struct rdma_header header;
	int rc = rdma_header_decode(&header, buf->data, wc->len);
	bool reply = !rc && !is_call(rdma, &header, buf->data, wc->len);

	/* A reply counts until it is sent, or a peer that does not read could pile them up. */
	if (xprt->requests + rdma->unsent_replies > rdma->qp.receive_depth + rdma->qp.send_depth) {
		connection_fail(&rdma->connection, -EPROTO, "the peer overran its credits");
	} else if (wc->invalidated &&
		   !(reply && requester_offered(rdma, header.xid, wc->invalidated))) {
		/* We would go on to invalidate that window a second time, which a device may not
		 * survive. */
		connection_fail(&rdma->connection, -EPROTO,
				"the peer invalidated a key of a call that it was not answering");
	} else if (rc) {
		if (rc != -ENODATA && xprt->accepted)
			responder_send_error(rdma, &header,
					     rc == -EBADMSG ? RDMA_ERR_CHUNK : RDMA_ERR_VERS);
	} else if (reply) {
		requester_receive(rdma, &header, buf, wc->len, wc->invalidated);
	} else if (xprt->handler->request) {
		responder_receive(rdma, &header, buf, wc->len);
		return;
	}
	buf_put(buf);
}

static void received(struct cqe *cqe, const struct wc *wc)
{
	struct rep *rep = container_of(cqe, struct rep, cqe);
	struct rdma *rdma = qp_owner(rep->qp);
	struct buf *buf = rep_retire(rep, wc);

	rdma->receives--;
	if (!buf)
		return;
	/* A device can deliver the first call before the event that says we are connected. */
	if (rdma->qp.passive && !rdma->qp.established)
		qp_report_established(&rdma->qp, NULL);
	/* Replies that came before the connection was lost are still good. */
	if (!rdma->connection.xprt.closing || rdma->connection.xprt.calls)
		sort_message(rdma, buf, wc);
	else
		buf_put(buf);
	rdma_post_receives(rdma);
}

static bool post_receive(struct rdma *rdma)
{
	if (!receives_owed(rdma) || !rep_post(&rdma->qp, rdma->ours.receive_size, received))
		return false;
	rdma->receives++;
	return true;
}

void rdma_post_receives(struct rdma *rdma)
{
	while (!rdma->qp.provider->software && post_receive(rdma))
		;
}

static void receive_wanted(struct qp *qp)
{
	post_receive(qp_owner(qp));
}

static void agree(struct rdma *rdma, const struct qp_params *peer)
{
	struct rdma_private theirs = rdma_private_decode(peer->private_data, peer->private_len);
	struct xprt *xprt = &rdma->connection.xprt;

	xprt->inline_send = MIN(rdma->ours.send_size, theirs.receive_size);
	xprt->inline_receive = MIN(rdma->ours.receive_size, theirs.send_size);
	xprt->remote_invalidation = rdma->ours.remote_invalidation && theirs.remote_invalidation;
}

static void choose_credits(struct rdma *rdma)
{
	const struct device *device = rdma->qp.device;
	struct xprt *xprt = &rdma->connection.xprt;
	uint32_t depth = MIN(device->max_queue_depth, device->max_cq_entries);
	uint32_t reverse = MAX(MIN(XPRT_REVERSE_CREDITS, depth / 4), 1);
	uint32_t overhead = reverse + SPARE_RECEIVES;
	uint32_t forward =
		MIN(rdma->connection.options.credits, MAX(depth, overhead + 1) - overhead);

	xprt->request_credits = xprt->accepted ? forward : xprt->handler->request ? reverse : 0;
	rdma->max_calls = xprt->accepted ? reverse : forward;
	xprt->call_credits = 1;
}

static int open_queues(struct rdma *rdma)
{
	const struct device *device = rdma->qp.device;
	uint32_t receives =
		rdma->connection.xprt.request_credits + rdma->max_calls + SPARE_RECEIVES;
	/* Most calls need a Send and one other request. More wait their turn. */
	uint32_t sends = MIN(2 * receives, MIN(device->max_queue_depth, device->max_cq_entries));

	if (!rdma->qp.provider->software) {
		size_t pinned = memlock_connection_size(receives, rdma->ours.receive_size);

		if (!memlock_reserve(pinned)) {
			connection_fail(&rdma->connection, -ENOMEM,
					"no lockable memory is left; raise the locked-memory limit "
					"(LimitMEMLOCK=), or lower credits");
			return -ENOMEM;
		}
		rdma->pinned = pinned;
	}
	return qp_open(&rdma->qp, sends, receives);
}

static void device_known(struct qp *qp, const struct qp_params *peer)
{
	struct rdma *rdma = qp_owner(qp);
	const struct xprt_options *options = &rdma->connection.options;
	struct xprt *xprt = &rdma->connection.xprt;
	uint8_t private_data[RDMA_PRIVATE_SIZE];
	/* Only the responder issues Reads, as reverse-direction calls have no chunks. */
	struct qp_params params = { private_data, sizeof(private_data), 0,
				    qp->device->max_reads_in };

	snprintf(xprt->device, sizeof(xprt->device), "%s", qp->device->name);
	rdma->ours = (struct rdma_private){ options->inline_size, options->inline_size,
					    !options->no_remote_invalidation &&
						    (qp->passive || qp->device->invalidatable) };
	if (peer) {
		agree(rdma, peer);
		/* Receives need be no larger than what the peer will send. */
		rdma->ours.receive_size = xprt->inline_receive;
		rdma->reads_out = MIN(peer->reads_out, qp->device->max_reads_out);
		params.reads_out = rdma->reads_out;
		params.reads_in = MIN(peer->reads_in, params.reads_in);
	}
	rdma_private_encode(&rdma->ours, private_data);
	choose_credits(rdma);

	int rc = open_queues(rdma);

	if (!rc) {
		rdma_post_receives(rdma);
		rc = qp_establish(qp, &params);
	}
	if (rc)
		qp_fail(qp, rc, "cannot set up the connection: %s", strerror(-rc));
}

/*
 * A device does not notice that an idle peer has vanished, and TCP's keep-alive is not there to.
 * An empty Write, which needs no key, fails if nobody acknowledges it.
 */
static void probe(struct timer *timer)
{
	struct rdma *rdma = container_of(timer, struct rdma, probe);
	uint64_t received_bytes = rdma->connection.xprt.received_bytes;

	timer_start(timer, rdma->qp.stall_timeout);
	/* On iWARP the peer must have sent first. */
	if (received_bytes && received_bytes == rdma->received_at_probe) {
		struct wr *wr = wr_create(&rdma->qp, WR_WRITE, wr_forget, NULL);

		if (wr)
			wr_post(wr);
	}
	rdma->received_at_probe = received_bytes;
}

static void established(struct qp *qp, const struct qp_params *peer)
{
	struct rdma *rdma = qp_owner(qp);

	if (peer)
		agree(rdma, peer);
	rdma->connection.xprt.local = qp->local;
	/*
	 * Linux connects from any port, so like its server we do not ask an RDMA peer for a
	 * low one.
	 */
	rdma->connection.xprt.privileged = !qp->other_user;
	rdma->connection.xprt.crc = qp->crc && qp->provider->software;
	if (qp->passive && !qp->provider->software)
		timer_start(&rdma->probe, qp->stall_timeout);
	connection_established(&rdma->connection);
}

static void failed(struct qp *qp, int error, const char *reason)
{
	connection_fail(&qp_owner(qp)->connection, error, reason);
}

static void drained(struct qp *qp)
{
	struct rdma *rdma = qp_owner(qp);

	/* The slots' windows go first, while there is still a device. */
	calls_finish_all(&rdma->connection);
	requester_drop_spare(rdma);
	qp_release(qp);
	buf_put(rdma->room);
	rdma->room = NULL;
	memlock_release(rdma->pinned);
	connection_ended(&rdma->connection);
}

static const struct qp_handler handler = { device_known, established, receive_wanted, failed,
					   drained };

static void init(struct connection *connection)
{
	const struct xprt_options *options = &connection->options;
	struct qp *qp = &rdma_of(connection)->qp;

	connection->xprt.provider = options->provider->name;
	qp->provider = options->provider;
	qp->handler = &handler;
	qp->loop = connection->xprt.loop;
	qp->passive = connection->xprt.accepted;
	qp->peer = connection->xprt.peer;
	qp->traffic_class = options->traffic_class;
	qp->privileged_port = options->privileged_port;
	qp->one_server = options->one_server;
	qp->stall_timeout = options->stall_timeout;
	qp->crc = options->crc;
	qp_init(qp);
	requester_init(rdma_of(connection));
	timer_init(&rdma_of(connection)->probe, qp->loop, probe);
}

static int resolve(struct connection *connection)
{
	return connection->options.provider->resolve(&rdma_of(connection)->qp);
}

static int adopt(struct connection *connection, void *endpoint)
{
	return connection->options.provider->adopt(&rdma_of(connection)->qp, endpoint);
}

static void shut_down(struct connection *connection)
{
	timer_stop(&rdma_of(connection)->probe);
	qp_close(&rdma_of(connection)->qp);
}

static bool sent_all(const struct connection *connection)
{
	return !rdma_of(connection)->unsent_replies;
}

const struct transport rdma_transport = {
	.size = sizeof(struct rdma),
	.init = init,
	.connect = resolve,
	.adopt = adopt,
	.shut_down = shut_down,
	.sent_all = sent_all,
	.reply = responder_reply,
	.drop = responder_drop,
	.takes_pages = responder_takes_pages,
	.send_call = requester_send,
	.lends_memory = requester_lends_memory,
	.free_slot = requester_free_slot,
};
