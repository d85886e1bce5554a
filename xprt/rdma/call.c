/* Sending a call: choosing its chunks, and opening their memory to the peer. */
#include "xprt/rdma/slot.h"

#include <errno.h>

#define ONE_SEGMENT_WRITE_CHUNK (RDMA_WRITE_CHUNK_SIZE + RDMA_SEGMENT_SIZE)
#define ONE_SEGMENT_REPLY_CHUNK (RDMA_REPLY_CHUNK_SIZE + RDMA_SEGMENT_SIZE)

struct plan {
	unsigned int sinks;
	size_t sink_room;   /* for those that bring no memory */
	size_t reply_room;  /* 0 for no Reply chunk */
	unsigned int rooms; /* how many chunks those two are for */
	bool uses_spare;
	size_t header_size;
	unsigned int read_entries;
	struct span reads[MAX_READ_ENTRIES];
	uint32_t positions[MAX_READ_ENTRIES];
	const struct message *body; /* NULL in a Long Call */
	struct message reduced;
};

static bool brings_memory(const struct span *sink)
{
	return sink->data && sink->len;
}

/* Never 0, since Linux refuses an empty segment. */
static size_t room_for(size_t len)
{
	return MAX(len + pad4(len), 4);
}

static void plan_reply(const struct xprt *xprt, const struct xprt_call *call, struct plan *plan)
{
	size_t reply_max = MIN(call->reply_max, MESSAGE_MAX_SIZE);
	size_t whole = reply_max;

	plan->sinks = 0;
	plan->sink_room = 0;
	plan->reply_room = 0;
	plan->rooms = 0;
	plan->header_size = RDMA_HEADER_MIN;
	for (unsigned int i = 0; i < call->sink_count; i++)
		whole += room_for(call->sinks[i].len);
	if (xprt->accepted || RDMA_HEADER_MIN + whole <= xprt->inline_receive)
		return;
	for (; plan->sinks < call->sink_count; plan->sinks++) {
		if (!brings_memory(&call->sinks[plan->sinks])) {
			plan->sink_room += room_for(call->sinks[plan->sinks].len);
			plan->rooms++;
		}
		plan->header_size += ONE_SEGMENT_WRITE_CHUNK;
	}
	if (plan->header_size + reply_max > xprt->inline_receive) {
		plan->reply_room = room_for(reply_max);
		plan->rooms++;
		plan->header_size += ONE_SEGMENT_REPLY_CHUNK;
	}
}

static void add_read(struct plan *plan, const struct span *span, size_t position)
{
	if (!span->len)
		return;
	plan->positions[plan->read_entries] = (uint32_t)position;
	plan->reads[plan->read_entries++] = *span;
}

static bool fits(const struct xprt *xprt, const struct plan *plan)
{
	return plan->header_size + (size_t)plan->read_entries * RDMA_READ_ENTRY_SIZE +
		       message_size(plan->body) <=
	       xprt->inline_send;
}

static void plan_read_chunks(const struct message *message, struct plan *plan)
{
	size_t position = 0;

	plan->body = &plan->reduced;
	plan->reduced.count = 0;
	for (const struct span *span = message->spans; span < message->spans + message->count;
	     span++) {
		if (span->direct)
			add_read(plan, span, position);
		else
			plan->reduced.spans[plan->reduced.count++] = *span;
		position += span->len + span_pad(span);
	}
}

static void plan_long_call(const struct message *message, struct plan *plan)
{
	static uint8_t zeros[4];

	plan->body = NULL;
	plan->read_entries = 0;
	for (const struct span *span = message->spans; span < message->spans + message->count;
	     span++) {
		add_read(plan, span, 0);
		add_read(plan, &(struct span){ .data = zeros, .len = span_pad(span) }, 0);
	}
}

static int make_plan(const struct xprt *xprt, const struct xprt_call *call, struct plan *plan)
{
	plan_reply(xprt, call, plan);
	plan->read_entries = 0;
	plan->body = &call->message;
	if (fits(xprt, plan))
		return plan->sink_room > BUF_MAX_SIZE ? -EMSGSIZE : 0;
	if (xprt->accepted || plan->sink_room > BUF_MAX_SIZE)
		return -EMSGSIZE;
	plan_read_chunks(&call->message, plan);
	if (!fits(xprt, plan))
		plan_long_call(&call->message, plan);
	plan->header_size += (size_t)plan->read_entries * RDMA_READ_ENTRY_SIZE;
	return 0;
}

static void room_granted(struct buf_waiter *waiter, struct buf *buf)
{
	struct rdma *rdma = container_of(waiter, struct rdma, room_waiter);

	rdma->waiting_for_room = false;
	if (!buf) {
		connection_fail(&rdma->connection, -ENOMEM, "no memory for a reply");
		return;
	}
	rdma->room = buf;
	calls_start(&rdma->connection);
	/* The call that it was for may have been cancelled. */
	buf_put(rdma->room);
	rdma->room = NULL;
}

/* NULL if it has to be waited for. */
static struct buf *take_room(struct rdma *rdma, size_t size)
{
	struct quota *quota = rdma->connection.quotas[QUOTA_REPLIES];
	struct buf *room = rdma->room;

	if (rdma->waiting_for_room)
		return NULL;
	rdma->room = NULL;
	if (room && room->size >= size)
		return room;
	buf_put(room);
	room = quota_try(quota, size);
	if (!room) {
		rdma->waiting_for_room = true;
		rdma->room_waiter.granted = room_granted;
		quota_wait(quota, size, &rdma->room_waiter);
	}
	return room;
}

static void expose(struct rdma *rdma, struct rdma_slot *slot, const struct span *span,
		   enum window_access access)
{
	struct window *window = qp_expose(&rdma->qp, span, access);

	if (window) {
		buf_hold(span->buf);
		slot->exposures[slot->count++] = (struct exposure){ *span, window };
	}
}

static void expose_room(struct rdma *rdma, struct rdma_slot *slot, struct buf *room, size_t offset,
			size_t len)
{
	struct span span = { .len = (uint32_t)len };

	if (room) {
		span = (struct span){ room->data + offset, room, span.len, false };
		if (rdma->connection.xprt.clears_room)
			memset(span.data, 0, len);
	}
	if (room || slot->claim.quota)
		expose(rdma, slot, &span, WINDOW_WRITE);
	else
		connection_fail(&rdma->connection, -ENOMEM, "no memory for a reply");
}

/*
 * A buffer that waits for its reply leaves the cache. If @room is for one chunk and the device
 * allows, only the claim to it is kept, and the reply gets whichever buffer was used last.
 */
static struct buf *defer_room(struct rdma *rdma, struct rdma_slot *slot, const struct plan *plan,
			      struct buf *room)
{
	slot->claim.quota = NULL;
	if (!room || !room->quota || plan->rooms > 1 || !rdma->qp.provider->software ||
	    rdma->connection.xprt.clears_room)
		return room;
	slot->claim = quota_keep_claim(room);
	buf_put(room);
	return NULL;
}

/* After any failure the connection is closing. */
static void expose_all(struct rdma *rdma, struct rdma_slot *slot, const struct plan *plan,
		       struct buf *room)
{
	size_t used = 0;

	/* Exposing the sinks may meet the locked-memory limit, which must not cost us the spare. */
	if (plan->uses_spare)
		task_cancel(&rdma->shed_spare);
	for (unsigned int i = 0; i < plan->sinks; i++) {
		const struct span *sink = &slot->slot.call->sinks[i];

		if (brings_memory(sink)) {
			expose(rdma, slot, sink, WINDOW_WRITE);
		} else {
			expose_room(rdma, slot, room, used, room_for(sink->len));
			used += room_for(sink->len);
		}
	}
	if (plan->uses_spare) {
		slot->exposures[slot->count++] = rdma->spare;
		rdma->spare.window = NULL;
	} else if (used + plan->reply_room > BUF_MAX_SIZE) {
		/* Waiting for a second buffer while holding the first could deadlock. */
		struct buf *second = buf_alloc(rdma->qp.loop, plan->reply_room);

		expose_room(rdma, slot, second, 0, plan->reply_room);
		buf_put(second);
	} else if (plan->reply_room) {
		expose_room(rdma, slot, room, used, plan->reply_room);
	}
	for (unsigned int i = 0; i < plan->read_entries; i++)
		expose(rdma, slot, &plan->reads[i], WINDOW_READ);
}

static uint8_t *store_exposure(uint8_t *p, const struct exposure *exposure)
{
	return segment_store(p, (struct segment){ exposure->window->rkey, exposure->span.len,
						  exposure->window->offset });
}

static uint8_t *store_chunk(uint8_t *p, const struct exposure *exposure)
{
	return store_exposure(store_be32(store_be32(p, 1), 1), exposure);
}

static void store_header(uint8_t *p, const struct rdma *rdma, const struct rdma_slot *slot,
			 const struct plan *plan)
{
	const struct exposure *reads = slot->exposures + slot->sinks + slot->has_reply;

	p = rdma_fixed_store(p, slot->slot.xid, RDMA_VERSION, rdma->max_calls,
			     plan->body ? RDMA_MSG : RDMA_NOMSG);
	for (unsigned int i = 0; i < plan->read_entries; i++)
		p = store_exposure(store_be32(store_be32(p, 1), plan->positions[i]), &reads[i]);
	p = store_be32(p, 0);
	for (unsigned int i = 0; i < slot->sinks; i++)
		p = store_chunk(p, &slot->exposures[i]);
	p = store_be32(p, 0);
	if (slot->has_reply)
		store_chunk(p, &slot->exposures[slot->sinks]);
	else
		store_be32(p, 0);
}

static void post_call(struct rdma *rdma, struct rdma_slot *slot, const struct plan *plan)
{
	struct loop_stats *stats = &rdma->qp.loop->stats;
	struct wr *wr = rdma_send_create(rdma, plan->header_size, plan->body, wr_forget);

	if (!wr)
		return;
	store_header(wr->spans[0].data, rdma, slot, plan);
	wr_post(wr);
	if (plan->body)
		stats->read_chunks += plan->read_entries;
	else
		stats->long_calls++;
}

int requester_send(struct connection *connection, struct xprt_call *call)
{
	struct rdma *rdma = rdma_of(connection);
	struct buf *room = NULL;
	struct plan plan;
	int rc = make_plan(&connection->xprt, call, &plan);

	if (rc)
		return rc;

	plan.uses_spare =
		plan.reply_room && rdma->spare.window && rdma->spare.span.len >= plan.reply_room;

	size_t both = plan.sink_room + (plan.uses_spare ? 0 : plan.reply_room);

	if (both && !(room = take_room(rdma, both > BUF_MAX_SIZE ? plan.sink_room : both)))
		return -EAGAIN;

	struct rdma_slot *slot =
		freelist_get(&rdma->qp.loop->objects[LOOP_RDMA_SLOT], sizeof(*slot));

	if (slot) {
		slot->sinks = plan.sinks;
		slot->has_reply = plan.reply_room;
		slot->count = 0;
		slot->invalidating = 0;
		slot_start(connection, &slot->slot, call);
		room = defer_room(rdma, slot, &plan, room);
		expose_all(rdma, slot, &plan, room);
		rdma_post_receives(rdma);
		post_call(rdma, slot, &plan);
	}
	buf_put(room);
	return slot ? 0 : -ENOMEM;
}
