#include "rpc/stream.h"

static struct rpc_stream *stream_of(XDR *xdr)
{
	return container_of(xdr, struct rpc_stream, xdr);
}

static uint8_t *advance(XDR *xdr, size_t len)
{
	struct rpc_stream *stream = stream_of(xdr);

	if (len > (size_t)(stream->end - stream->at))
		return NULL;
	stream->at += len;
	return stream->at - len;
}

static bool_t get_long(XDR *xdr, long *value)
{
	const uint8_t *p = advance(xdr, BYTES_PER_XDR_UNIT);

	if (p)
		*value = load_be32(p);
	return p != NULL;
}

static bool_t put_long(XDR *xdr, const long *value)
{
	uint8_t *p = advance(xdr, BYTES_PER_XDR_UNIT);

	if (p)
		store_be32(p, (uint32_t)*value);
	return p != NULL;
}

static bool_t get_bytes(XDR *xdr, char *data, u_int len)
{
	const uint8_t *p = advance(xdr, len);

	if (p && len)
		memcpy(data, p, len);
	return p != NULL;
}

static bool_t put_bytes(XDR *xdr, const char *data, u_int len)
{
	uint8_t *p = advance(xdr, len);

	if (p && len)
		memcpy(p, data, len);
	return p != NULL;
}

static u_int get_position(XDR *xdr)
{
	return (u_int)(stream_of(xdr)->at - stream_of(xdr)->memory.data);
}

static bool_t set_position(XDR *xdr, u_int position)
{
	struct rpc_stream *stream = stream_of(xdr);

	if (position > stream->memory.len)
		return FALSE;
	stream->at = stream->memory.data + position;
	return TRUE;
}

static int32_t *get_inline(XDR *xdr, u_int len)
{
	return (int32_t *)advance(xdr, len);
}

static const struct xdr_ops stream_ops = {
	.x_getlong = get_long,
	.x_putlong = put_long,
	.x_getbytes = get_bytes,
	.x_putbytes = put_bytes,
	.x_getpostn = get_position,
	.x_setpostn = set_position,
	.x_inline = get_inline,
};

static void stream_init(struct rpc_stream *stream, enum xdr_op op, const struct span *memory)
{
	stream->xdr.x_op = op;
	stream->xdr.x_ops = &stream_ops;
	stream->memory = *memory;
	stream->at = memory->data;
	stream->end = memory->data + memory->len;
}

void rpc_stream_encode(struct rpc_stream *stream, const struct span *room, struct message *message)
{
	stream_init(stream, XDR_ENCODE, room);
	stream->span_start = room->data;
	stream->message = message;
	message->count = 0;
}

void rpc_stream_finish(struct rpc_stream *stream)
{
	struct message *message = stream->message;
	uint32_t len = (uint32_t)(stream->at - stream->span_start);

	if (len)
		message->spans[message->count++] =
			(struct span){ stream->span_start, stream->memory.buf, len, false };
	stream->span_start = stream->at;
}

void rpc_stream_decode(struct rpc_stream *stream, const struct span *data,
		       const struct span *placed, unsigned int placed_count)
{
	stream_init(stream, XDR_DECODE, data);
	stream->placed = placed;
	stream->placed_left = placed_count;
}

static bool_t add_span(XDR *xdr, const struct span *span, bool direct)
{
	struct message *message = stream_of(xdr)->message;

	/* What came before, this span, and what comes after. */
	if (message->count + 3 > MESSAGE_MAX_SPANS)
		return FALSE;
	rpc_stream_finish(stream_of(xdr));
	message->spans[message->count] = *span;
	message->spans[message->count++].direct = direct;
	return TRUE;
}

bool_t rpc_encode_span(XDR *xdr, const struct span *span)
{
	return add_span(xdr, span, false);
}

static uint8_t *advance_padded(XDR *xdr, uint32_t len)
{
	return advance(xdr, (size_t)len + pad4(len));
}

bool_t xdr_rpc_bytes(XDR *xdr, rpc_bytes *bytes)
{
	if (xdr->x_op == XDR_FREE)
		return TRUE;

	uint8_t *length = advance(xdr, BYTES_PER_XDR_UNIT);

	if (!length)
		return FALSE;
	if (xdr->x_op == XDR_DECODE) {
		bytes->len = load_be32(length);
		bytes->data = advance_padded(xdr, bytes->len);
		return bytes->data != NULL;
	}

	uint8_t *p = advance_padded(xdr, bytes->len);

	store_be32(length, bytes->len);
	if (p && bytes->len)
		memset(mempcpy(p, bytes->data, bytes->len), 0, pad4(bytes->len));
	return p != NULL;
}

static bool_t decode_direct(XDR *xdr, rpc_direct *span, uint32_t len)
{
	struct rpc_stream *stream = stream_of(xdr);

	if (stream->placed_left) {
		stream->placed_left--;
		*span = *stream->placed++;
		/* Some servers count the padding, which RFC 8166 tells them not to write. */
		if (span->len) {
			bool agrees = span->len == len || span->len == (uint64_t)len + pad4(len);

			span->len = len;
			return agrees;
		}
	}
	*span = (struct span){ advance_padded(xdr, len), stream->memory.buf, len, true };
	return span->data != NULL;
}

bool_t xdr_rpc_direct(XDR *xdr, rpc_direct *span)
{
	if (xdr->x_op == XDR_FREE)
		return TRUE;

	uint8_t *length = advance(xdr, BYTES_PER_XDR_UNIT);

	if (!length)
		return FALSE;
	if (xdr->x_op == XDR_DECODE)
		return decode_direct(xdr, span, load_be32(length));
	store_be32(length, span->len);
	return add_span(xdr, span, true);
}
