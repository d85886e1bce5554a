#include "xprt/rdma/rdma.h"

#include <errno.h>

/* A span this long is worth a scatter entry of its own, instead of a copy. */
#define MIN_GATHERED 1024

/* The one span of @body to send from where it is, with copies before and after it; or NULL. */
static const struct span *choose_gathered(const struct rdma *rdma, const struct message *body)
{
	const struct span *longest = NULL;

	if (!body || rdma->qp.device->max_send_spans < 3)
		return NULL;
	for (const struct span *span = body->spans; span < body->spans + body->count; span++)
		if (span->buf && span->len >= (longest ? longest->len : MIN_GATHERED))
			longest = span;
	return longest;
}

static void add_copied(struct wr *wr, struct buf *buf, uint8_t *start, const uint8_t *end)
{
	if (end > start)
		wr_add_span(wr, &(struct span){ start, buf, (uint32_t)(end - start), false });
}

struct wr *rdma_send_create(struct rdma *rdma, size_t header_size, const struct message *body,
			    cqe_done *done)
{
	if (rdma->qp.closing)
		return NULL;

	const struct span *gathered = choose_gathered(rdma, body);
	size_t copied = (body ? message_size(body) : 0) - (gathered ? gathered->len : 0);
	struct buf *buf = buf_alloc(rdma->qp.loop, header_size + copied);
	struct wr *wr = buf ? wr_create(&rdma->qp, WR_SEND, done, rdma) : NULL;

	if (!wr) {
		buf_put(buf);
		connection_fail(&rdma->connection, -ENOMEM, "no memory for a Send");
		return NULL;
	}

	uint8_t *start = buf->data;
	uint8_t *p = start + header_size;

	for (unsigned int i = 0; body && i < body->count; i++) {
		const struct span *span = &body->spans[i];

		if (span == gathered) {
			add_copied(wr, buf, start, p);
			wr_add_span(wr, span);
			start = p;
		} else if (span->len) {
			p = mempcpy(p, span->data, span->len);
		}
		for (uint32_t pad = span_pad(span); pad; pad--)
			*p++ = 0;
	}
	add_copied(wr, buf, start, p);
	buf_put(buf);
	rdma->qp.loop->stats.copied_bytes += copied;
	return wr;
}
