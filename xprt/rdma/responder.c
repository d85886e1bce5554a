/* Taking in a call: checking its header, and pulling its Read chunks into place. */
#include "xprt/rdma/rdma.h"

#include <errno.h>

static struct rdma *owner_of(const struct rdma_request *self)
{
	return rdma_of(connection_of(self->request.xprt));
}

void responder_drop(struct xprt_request *request)
{
	struct rdma_request *self = container_of(request, struct rdma_request, request);
	struct rdma *rdma = owner_of(self);
	bool open = !request->xprt->closing;

	buf_put(request->call.buf);
	buf_put(self->received);
	freelist_put(&rdma->qp.loop->objects[LOOP_RDMA_REQUEST], self, sizeof(*self));
	connection_request_ended(&rdma->connection);
	if (open)
		rdma_post_receives(rdma);
}

static void refuse(struct rdma_request *self)
{
	responder_send_error(owner_of(self), &self->header, RDMA_ERR_CHUNK);
	responder_drop(&self->request);
}

static void deliver(struct rdma_request *self)
{
	struct xprt_request *request = &self->request;
	struct rdma *rdma = owner_of(self);

	if (request->xprt->closing) {
		responder_drop(request);
	} else if (request->call.len < RPC_PREFIX_SIZE ||
		   load_be32(request->call.data) != request->xid ||
		   load_be32(request->call.data + 4) != RPC_TYPE_CALL) {
		refuse(self);
	} else {
		request->reply_room = responder_reply_room(rdma, &self->header);
		request->write_chunks = self->header.write_count;
		connection_count_received(&rdma->connection, request->call.len);
		request->xprt->handler->request(request);
	}
}

static void read_done(struct cqe *cqe, const struct wc *wc)
{
	struct wr *wr = container_of(cqe, struct wr, cqe);
	struct rdma_request *self = wr->owner;

	wr_retire(wr, wc);
	if (!--self->reads)
		deliver(self);
}

/* Reads @to's length of the chunk at @position, from @skip bytes into it. */
static void read_range(struct rdma_request *self, uint32_t position, uint64_t skip, struct span to)
{
	for (uint32_t i = 0; i < self->header.read_entries && to.len; i++) {
		uint32_t at;
		struct segment segment = read_entry(&self->header, i, &at);

		if (at != position)
			continue;
		if (skip >= segment.length) {
			skip -= segment.length;
			continue;
		}

		struct span part = span_slice(&to, 0, (uint32_t)MIN(to.len, segment.length - skip));
		struct wr *wr = wr_create(&owner_of(self)->qp, WR_READ, read_done, self);

		if (!wr)
			return;
		wr_add_span(wr, &part);
		wr->rkey = segment.handle;
		wr->remote_offset = segment.offset + skip;
		wr_post(wr);
		self->reads++;
		skip = 0;
		to = span_slice(&to, part.len, to.len - part.len);
	}
}

/*
 * The base of a call is what is left with its data items taken out. It comes inline, or in a Long
 * Call as the chunk at position zero.
 */
static bool is_long(const struct rdma_header *header)
{
	return header->procedure == RDMA_NOMSG;
}

static uint64_t base_size(const struct rdma_request *self)
{
	return is_long(&self->header) ? self->header.reads[0].bytes : self->payload.len;
}

static void fetch_base(struct rdma_request *self, uint32_t from, uint32_t to, uint32_t len)
{
	if (is_long(&self->header))
		read_range(self, 0, from, span_slice(&self->request.call, to, len));
	else
		memcpy(self->request.call.buf->data + to, self->payload.data + from, len);
}

static void pull(struct rdma_request *self)
{
	const struct rdma_header *header = &self->header;
	const struct span *call = &self->request.call;
	struct loop_stats *stats = &self->request.xprt->loop->stats;
	uint32_t base = 0;
	uint32_t done = 0;

	self->reads = 0;
	stats->long_calls += is_long(header);
	for (unsigned int i = is_long(header); i < header->read_count; i++) {
		const struct read_chunk *chunk = &header->reads[i];
		uint32_t len = (uint32_t)chunk->bytes;

		fetch_base(self, base, done, chunk->position - done);
		base += chunk->position - done;
		read_range(self, chunk->position, 0, span_slice(call, chunk->position, len));
		memset(call->buf->data + chunk->position + len, 0, pad4(len));
		done = chunk->position + len + pad4(len);
		stats->read_chunks++;
	}
	fetch_base(self, base, done, call->len - done);
	if (!self->reads)
		deliver(self);
}

static void granted(struct buf_waiter *waiter, struct buf *buf)
{
	struct rdma_request *self = container_of(waiter, struct rdma_request, waiter);

	if (!buf) {
		/* ERR_CHUNK would fail the call for good. This way the peer sends it again. */
		connection_fail(&owner_of(self)->connection, -ENOMEM, "no memory for a call");
		responder_drop(&self->request);
		return;
	}
	self->request.call.data = buf->data;
	self->request.call.buf = buf;
	pull(self);
}

/* The length of the whole call, or 0 if its chunks do not fit together. */
static uint64_t assembled_size(const struct rdma_request *self)
{
	const struct rdma_header *header = &self->header;
	uint64_t base_left = base_size(self);
	uint64_t done = 0;

	if (is_long(header) != (header->reads[0].position == 0))
		return 0;
	for (unsigned int i = is_long(header); i < header->read_count; i++) {
		const struct read_chunk *chunk = &header->reads[i];

		if (chunk->position < done || chunk->position - done > base_left)
			return 0;
		base_left -= chunk->position - done;
		done = chunk->position + chunk->bytes + pad4(chunk->bytes);
	}
	return done + base_left;
}

static void assemble(struct rdma_request *self)
{
	struct rdma *rdma = owner_of(self);
	struct quota *quota = rdma->connection.quotas[QUOTA_CALLS];
	uint64_t size = assembled_size(self);

	if (!size || size > MESSAGE_MAX_SIZE || !rdma->reads_out) {
		refuse(self);
		return;
	}

	struct buf *buf = quota_try(quota, size);

	self->request.call.len = (uint32_t)size;
	self->waiter.granted = granted;
	if (buf)
		granted(&self->waiter, buf);
	else
		quota_wait(quota, size, &self->waiter);
}

void responder_receive(struct rdma *rdma, const struct rdma_header *header, struct buf *buf,
		       uint32_t len)
{
	struct rdma_request *self =
		freelist_get(&rdma->qp.loop->objects[LOOP_RDMA_REQUEST], sizeof(*self));
	bool chunked = header->read_count || header->write_count || header->has_reply;

	if (!self) {
		buf_put(buf);
		connection_fail(&rdma->connection, -ENOMEM, "no memory for a call");
		return;
	}
	connection_request_began(&rdma->connection, &self->request);
	memcpy(&self->header, header,
	       chunked ? sizeof(*header) : offsetof(struct rdma_header, writes));
	self->received = buf;
	self->payload = (struct span){ buf->data + header->size, buf, len - header->size, false };
	self->request.xid = header->xid;
	self->request.call = (struct span){ 0 };

	if ((chunked && !rdma->qp.passive) || (is_long(header) && !header->read_count)) {
		refuse(self);
	} else if (header->read_count) {
		assemble(self);
	} else {
		self->request.call = self->payload;
		buf_hold(buf);
		deliver(self);
	}
}
