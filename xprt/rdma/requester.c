/* Taking in a reply: checking it against what was offered, and shutting the peer out again. */
#include "xprt/rdma/slot.h"

#include <errno.h>

bool requester_lends_memory(const struct connection *connection UNUSED, const struct slot *slot)
{
	return rdma_slot_of(slot)->count;
}

static void withdraw(struct rdma *rdma, struct exposure *exposure)
{
	qp_close_window(&rdma->qp, exposure->window);
	exposure->window = NULL;
	buf_put(exposure->span.buf);
}

void requester_drop_spare(struct rdma *rdma)
{
	task_cancel(&rdma->shed_spare);
	if (rdma->spare.window)
		withdraw(rdma, &rdma->spare);
}

static void shed_spare(struct task *task)
{
	requester_drop_spare(container_of(task, struct rdma, shed_spare));
}

void requester_init(struct rdma *rdma)
{
	task_init(&rdma->shed_spare, shed_spare);
}

/*
 * A caller that cannot bound its results offers a Reply chunk with every call, however small.
 * Without memory windows, opening a new one each time would take a registration.
 */
static void keep_reply_chunk(struct rdma *rdma, struct rdma_slot *slot)
{
	if (rdma->qp.device->invalidatable || !slot->has_reply || slot->sinks)
		return;
	requester_drop_spare(rdma);
	rdma->spare = slot->exposures[0];
	list_append(&rdma->qp.device->spares, &rdma->shed_spare.link);
	quota_disown(rdma->spare.span.buf);
	slot->exposures[0] = slot->exposures[--slot->count];
}

void requester_free_slot(struct connection *connection, struct slot *slot)
{
	struct rdma_slot *self = rdma_slot_of(slot);

	quota_settle_claim(&self->claim, NULL);
	for (unsigned int i = 0; i < self->count; i++)
		withdraw(rdma_of(connection), &self->exposures[i]);
	freelist_put(&connection->xprt.loop->objects[LOOP_RDMA_SLOT], self, sizeof(*self));
}

static void invalidated(struct cqe *cqe, const struct wc *wc)
{
	struct wr *wr = container_of(cqe, struct wr, cqe);
	struct rdma *rdma = container_of(wr->qp, struct rdma, qp);
	struct rdma_slot *slot = wr->owner;

	/* After a failure the slot waits for the queue pair to be destroyed. */
	if (wr_retire(wr, wc) && !--slot->invalidating)
		slot_finish(&rdma->connection, &slot->slot, slot->slot.status);
}

static void revoke_and_finish(struct rdma *rdma, struct rdma_slot *slot, uint32_t revoked_by_peer)
{
	for (unsigned int i = 0; i < slot->count; i++) {
		struct window *window = slot->exposures[i].window;

		if (!window->bound || window->rkey == revoked_by_peer)
			continue;
		slot->invalidating++;

		struct wr *wr = wr_create(&rdma->qp, WR_INVALIDATE, invalidated, slot);

		if (!wr)
			return;
		wr->window = window;
		wr_post(wr);
	}
	if (!slot->invalidating)
		slot_finish(&rdma->connection, &slot->slot, slot->slot.status);
}

bool requester_offered(const struct rdma *rdma, uint32_t xid, uint32_t key)
{
	const struct slot *slot = slot_find(&rdma->connection, xid);

	for (unsigned int i = 0; slot && i < rdma_slot_of(slot)->count; i++)
		if (rdma_slot_of(slot)->exposures[i].window->rkey == key)
			return true;
	return false;
}

static void adopt_late_buffer(struct rdma_slot *slot)
{
	for (unsigned int i = 0; slot->claim.quota && i < slot->count; i++) {
		struct exposure *exposure = &slot->exposures[i];
		struct buf *buf = exposure->window->late_buffer;

		if (buf) {
			exposure->span.data = buf->data;
			exposure->span.buf = buf_hold(buf);
			quota_settle_claim(&slot->claim, buf);
		}
	}
}

/* The part of @offer that @chunk says was written. */
static bool take_chunk(const struct chunk *chunk, const struct exposure *offer,
		       struct span *written)
{
	if (chunk->count > 1 || chunk->bytes > offer->span.len ||
	    (chunk->bytes &&
	     (!offer->span.data || chunk_segment(chunk, 0).handle != offer->window->rkey)))
		return false;
	*written =
		(struct span){ offer->span.data, offer->span.buf, (uint32_t)chunk->bytes, false };
	return true;
}

static int take_reply(struct rdma *rdma, const struct rdma_slot *slot,
		      const struct rdma_header *header, struct span reply)
{
	struct loop_stats *stats = &rdma->qp.loop->stats;
	struct xprt_call *call = slot->slot.call;
	size_t placed_bytes = 0;

	if (header->read_count || header->write_count > slot->sinks ||
	    slot->count < slot->sinks + slot->has_reply)
		return -EBADMSG;
	if (header->procedure == RDMA_NOMSG) {
		if (!slot->has_reply ||
		    !take_chunk(&header->reply, &slot->exposures[slot->sinks], &reply))
			return -EBADMSG;
		stats->long_replies++;
	} else if (header->reply.bytes) {
		return -EBADMSG;
	}
	if (reply.len < RPC_PREFIX_SIZE || load_be32(reply.data) != header->xid)
		return -EBADMSG;
	call->reply = reply;
	buf_hold(reply.buf);
	for (unsigned int i = 0; i < header->write_count; i++) {
		if (!take_chunk(&header->writes[i], &slot->exposures[i], &call->placed[i]))
			return -EBADMSG;
		buf_hold(call->placed[call->placed_count++].buf);
		placed_bytes += call->placed[i].len;
		stats->write_chunks += !!call->placed[i].len;
	}
	connection_count_received(&rdma->connection, reply.len + placed_bytes);
	return 0;
}

void requester_receive(struct rdma *rdma, const struct rdma_header *header, struct buf *buf,
		       uint32_t len, uint32_t invalidated_key)
{
	struct slot *slot = slot_find(&rdma->connection, header->xid);

	if (!slot)
		return;
	if (header->version == RDMA_VERSION)
		rdma->connection.xprt.call_credits = MAX(MIN(header->credits, rdma->max_calls), 1);
	slot->answered = true;
	if (header->procedure == RDMA_ERROR) {
		slot->status = header->error == RDMA_ERR_VERS ? -EPROTONOSUPPORT : -EREMOTEIO;
		rdma->qp.loop->stats.transport_errors++;
	} else if (slot->call) {
		struct span payload = { buf->data + header->size, buf, len - header->size, false };

		adopt_late_buffer(rdma_slot_of(slot));
		slot->status = take_reply(rdma, rdma_slot_of(slot), header, payload);
		if (!slot->status && header->procedure == RDMA_MSG)
			keep_reply_chunk(rdma, rdma_slot_of(slot));
	}
	revoke_and_finish(rdma, rdma_slot_of(slot), invalidated_key);
}
