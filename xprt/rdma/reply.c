/* Sending a reply: into the chunks that the call offered, and then the Send that announces it. */
#include "xprt/rdma/rdma.h"

struct plan {
	const struct span *placed[MESSAGE_MAX_DIRECT]; /* for each Write chunk; NULL if unused */
	struct message rest;
	size_t rest_size;
	bool is_long;
};

static void reply_sent(struct cqe *cqe, const struct wc *wc)
{
	struct wr *wr = container_of(cqe, struct wr, cqe);
	struct rdma *rdma = wr->owner;

	rdma->unsent_replies--;
	wr_retire(wr, wc);
}

static void post_reply(struct rdma *rdma, struct wr *wr)
{
	rdma->unsent_replies++;
	wr_post(wr);
}

static uint8_t *store_fixed(struct wr *wr, const struct rdma_header *call,
			    enum rdma_procedure procedure)
{
	const struct rdma *rdma = wr->owner;

	return rdma_fixed_store(wr->spans[0].data, call->xid, call->version,
				MAX(rdma->connection.xprt.request_credits, 1), procedure);
}

void responder_send_error(struct rdma *rdma, const struct rdma_header *header,
			  enum rdma_error error)
{
	size_t size = RDMA_FIXED_SIZE + (error == RDMA_ERR_VERS ? 12 : 4);
	struct wr *wr = rdma_send_create(rdma, size, NULL, reply_sent);

	if (!wr)
		return;

	uint8_t *p = store_be32(store_fixed(wr, header, RDMA_ERROR), error);

	if (error == RDMA_ERR_VERS)
		store_be32(store_be32(p, RDMA_VERSION), RDMA_VERSION);
	rdma->qp.loop->stats.transport_errors++;
	post_reply(rdma, wr);
}

/* A reply's header is its call's, less the Read list. */
static uint32_t reply_header_size(const struct rdma_header *call)
{
	return call->size - call->read_entries * RDMA_READ_ENTRY_SIZE;
}

static uint32_t inline_room(const struct rdma *rdma, const struct rdma_header *call)
{
	uint32_t limit = rdma->connection.xprt.inline_send;

	return limit - MIN(limit, reply_header_size(call));
}

uint32_t responder_reply_room(const struct rdma *rdma, const struct rdma_header *header)
{
	return (uint32_t)MAX(inline_room(rdma, header), MIN(header->reply.bytes, MESSAGE_MAX_SIZE));
}

bool responder_takes_pages(const struct xprt_request *request, size_t size)
{
	const struct rdma_header *header =
		&container_of(request, struct rdma_request, request)->header;
	const struct qp *qp = &rdma_of(connection_of(request->xprt))->qp;

	return qp->provider->software && !qp->crc && header->write_count &&
	       header->writes[0].bytes >= size;
}

/* Returns false if @reply does not fit what @call offered. */
static bool make_plan(const struct rdma *rdma, const struct rdma_header *call,
		      const struct message *reply, struct plan *plan)
{
	unsigned int chunk = 0;

	memset(plan->placed, 0, sizeof(plan->placed));
	plan->rest.count = 0;
	for (const struct span *span = reply->spans; span < reply->spans + reply->count; span++) {
		/* A chunk with no segments asks for its item inline. */
		if (span->direct && chunk < call->write_count && call->writes[chunk++].count) {
			if (span->len > call->writes[chunk - 1].bytes)
				return false;
			plan->placed[chunk - 1] = span;
		} else {
			plan->rest.spans[plan->rest.count++] = *span;
		}
	}
	plan->rest_size = message_size(&plan->rest);
	plan->is_long = plan->rest_size > inline_room(rdma, call);
	return !plan->is_long || (plan->rest_size <= call->reply.bytes &&
				  reply_header_size(call) <= rdma->connection.xprt.inline_send);
}

struct chunk_writer {
	struct rdma *rdma;
	const struct chunk *chunk;
	uint32_t index;
	uint32_t used; /* of that segment */
};

static void write_held(struct chunk_writer *out, struct span span)
{
	while (span.len) {
		struct segment segment = chunk_segment(out->chunk, out->index);
		struct span part = span_slice(&span, 0, MIN(span.len, segment.length - out->used));

		if (!part.len) {
			out->index++;
			out->used = 0;
			continue;
		}

		struct wr *wr = wr_create(&out->rdma->qp, WR_WRITE, wr_forget, NULL);

		if (!wr)
			return;
		wr_add_span(wr, &part);
		wr->rkey = segment.handle;
		wr->remote_offset = segment.offset + out->used;
		wr_post(wr);
		out->used += part.len;
		span = span_slice(&span, part.len, span.len - part.len);
	}
}

static void write_span(struct chunk_writer *out, const struct span *span)
{
	struct span copy;

	if (span->buf) {
		write_held(out, *span);
	} else if (span->len && connection_copy_span(&out->rdma->connection, span, &copy)) {
		write_held(out, copy);
		buf_put(copy.buf);
	}
}

static void write_chunks(struct rdma *rdma, const struct rdma_header *call, const struct plan *plan)
{
	struct loop_stats *stats = &rdma->qp.loop->stats;
	struct chunk_writer out = { rdma, &call->reply, 0, 0 };
	uint8_t zeros[4] = { 0 };

	for (unsigned int i = 0; i < call->write_count; i++) {
		if (plan->placed[i]) {
			write_span(&(struct chunk_writer){ rdma, &call->writes[i], 0, 0 },
				   plan->placed[i]);
			stats->write_chunks++;
		}
	}
	if (!plan->is_long)
		return;
	for (unsigned int i = 0; i < plan->rest.count; i++) {
		write_span(&out, &plan->rest.spans[i]);
		write_span(&out,
			   &(struct span){ .data = zeros, .len = span_pad(&plan->rest.spans[i]) });
	}
	stats->long_replies++;
}

static uint8_t *echo_chunk(uint8_t *p, const struct chunk *chunk, size_t written)
{
	p = store_be32(store_be32(p, 1), chunk->count);
	for (uint32_t i = 0; i < chunk->count; i++) {
		struct segment segment = chunk_segment(chunk, i);

		segment.length = (uint32_t)MIN(segment.length, written);
		written -= segment.length;
		p = segment_store(p, segment);
	}
	return p;
}

static void store_lists(uint8_t *p, const struct rdma_header *call, const struct plan *plan)
{
	p = store_be32(p, 0);
	for (unsigned int i = 0; i < call->write_count; i++)
		p = echo_chunk(p, &call->writes[i], plan->placed[i] ? plan->placed[i]->len : 0);
	p = store_be32(p, 0);
	if (call->has_reply)
		echo_chunk(p, &call->reply, plan->is_long ? plan->rest_size : 0);
	else
		store_be32(p, 0);
}

static bool only_handle(uint32_t *handle, struct segment segment)
{
	if (!*handle)
		*handle = segment.handle;
	return *handle && *handle == segment.handle;
}

/*
 * The handle that every segment of @call has, or 0. With several we cannot tell which belong to
 * this call alone: Linux shares one, for padding, among all its calls.
 */
static uint32_t handle_to_invalidate(const struct rdma_header *call)
{
	uint32_t handle = 0;
	uint32_t position;

	for (uint32_t i = 0; i < call->read_entries; i++)
		if (!only_handle(&handle, read_entry(call, i, &position)))
			return 0;
	for (unsigned int c = 0; c <= call->write_count; c++) {
		const struct chunk *chunk = c < call->write_count ? &call->writes[c] : &call->reply;

		for (uint32_t i = 0; i < chunk->count; i++)
			if (!only_handle(&handle, chunk_segment(chunk, i)))
				return 0;
	}
	return handle;
}

static void send_reply(struct rdma *rdma, const struct rdma_header *call, const struct plan *plan)
{
	struct wr *wr = rdma_send_create(rdma, reply_header_size(call),
					 plan->is_long ? NULL : &plan->rest, reply_sent);

	if (!wr)
		return;
	store_lists(store_fixed(wr, call, plan->is_long ? RDMA_NOMSG : RDMA_MSG), call, plan);
	if (rdma->connection.xprt.remote_invalidation)
		wr->rkey = handle_to_invalidate(call);
	if (wr->rkey)
		wr->opcode = WR_SEND_INVALIDATE;
	post_reply(rdma, wr);
}

void responder_reply(struct xprt_request *request, const struct message *reply)
{
	const struct rdma_header *call =
		&container_of(request, struct rdma_request, request)->header;
	struct rdma *rdma = rdma_of(connection_of(request->xprt));
	struct plan plan;

	if (make_plan(rdma, call, reply, &plan)) {
		write_chunks(rdma, call, &plan);
		send_reply(rdma, call, &plan);
		connection_count_sent(&rdma->connection, message_size(reply));
	} else {
		responder_send_error(rdma, call, RDMA_ERR_CHUNK);
	}
	responder_drop(request);
}
