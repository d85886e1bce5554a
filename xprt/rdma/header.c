#include "xprt/rdma/header.h"

#include <errno.h>

#define PRIVATE_MAGIC 0xf6ab0e18
#define PRIVATE_VERSION 1
#define PRIVATE_REMOTE_INVALIDATION 0x01

static bool decode_flag(struct cursor *in, bool *flag)
{
	uint32_t word;

	if (!cursor_u32(in, &word))
		return false;
	*flag = word;
	return word <= 1;
}

static bool add_read(struct rdma_header *header, uint32_t position, uint32_t length)
{
	struct read_chunk *chunk = header->reads;
	struct read_chunk *end = chunk + header->read_count;

	while (chunk < end && chunk->position < position)
		chunk++;
	if (chunk == end || chunk->position != position) {
		if (header->read_count++ == RDMA_MAX_READ_CHUNKS || position % 4)
			return false;
		memmove(chunk + 1, chunk, (size_t)(end - chunk) * sizeof(*chunk));
		*chunk = (struct read_chunk){ position, 0 };
	}
	chunk->bytes += length;
	return true;
}

static bool decode_read_list(struct cursor *in, struct rdma_header *header)
{
	bool more;

	header->read_list = in->at;
	while (decode_flag(in, &more)) {
		if (!more)
			return true;

		const uint8_t *entry = cursor_take(in, RDMA_READ_ENTRY_SIZE - 4);

		if (!entry || !add_read(header, load_be32(entry), segment_load(entry + 4).length))
			return false;
		header->read_entries++;
	}
	return false;
}

static bool decode_chunk(struct cursor *in, struct chunk *chunk)
{
	if (!cursor_u32(in, &chunk->count))
		return false;
	chunk->segments = cursor_take(in, (uint64_t)chunk->count * RDMA_SEGMENT_SIZE);
	if (!chunk->segments)
		return false;
	chunk->bytes = 0;
	for (uint32_t i = 0; i < chunk->count; i++)
		chunk->bytes += chunk_segment(chunk, i).length;
	return true;
}

static bool decode_write_list(struct cursor *in, struct rdma_header *header)
{
	bool more;

	while (decode_flag(in, &more)) {
		if (!more)
			return true;
		if (header->write_count == MESSAGE_MAX_DIRECT ||
		    !decode_chunk(in, &header->writes[header->write_count++]))
			return false;
	}
	return false;
}

int rdma_header_decode(struct rdma_header *header, const uint8_t *data, size_t len)
{
	struct cursor in = { data, len };

	if (!cursor_take(&in, RDMA_FIXED_SIZE))
		return -ENODATA;
	header->xid = load_be32(data);
	header->version = load_be32(data + 4);
	header->credits = load_be32(data + 8);
	header->procedure = load_be32(data + 12);
	header->read_entries = 0;
	header->read_count = 0;
	header->write_count = 0;
	header->has_reply = false;
	header->reply = (struct chunk){ 0 };
	/* ERR_VERS is the same in every version, and ERR_CHUNK is shorter than the minimum. */
	if (header->procedure == RDMA_ERROR)
		return cursor_u32(&in, &header->error) ? 0 : -ENODATA;
	if (len < RDMA_HEADER_MIN)
		return -ENODATA;
	if (header->version != RDMA_VERSION)
		return -EPROTONOSUPPORT;
	if (header->procedure > RDMA_NOMSG || !decode_read_list(&in, header) ||
	    !decode_write_list(&in, header) || !decode_flag(&in, &header->has_reply) ||
	    (header->has_reply && !decode_chunk(&in, &header->reply)))
		return -EBADMSG;
	header->size = (uint32_t)(len - in.left);
	return 0;
}

void rdma_private_encode(const struct rdma_private *settings, uint8_t out[RDMA_PRIVATE_SIZE])
{
	store_be32(out, PRIVATE_MAGIC);
	out[4] = PRIVATE_VERSION;
	out[5] = settings->remote_invalidation ? PRIVATE_REMOTE_INVALIDATION : 0;
	out[6] = (uint8_t)(settings->send_size / KIB - 1);
	out[7] = (uint8_t)(settings->receive_size / KIB - 1);
}

struct rdma_private rdma_private_decode(const void *data, size_t len)
{
	/* Lower layers may put data of their own in front. */
	for (const uint8_t *p = data; len >= RDMA_PRIVATE_SIZE; p++, len--)
		if (load_be32(p) == PRIVATE_MAGIC && p[4] == PRIVATE_VERSION)
			return (struct rdma_private){ (p[6] + 1) * KIB, (p[7] + 1) * KIB,
						      p[5] & PRIVATE_REMOTE_INVALIDATION };
	return (struct rdma_private){ RDMA_MIN_INLINE, RDMA_MIN_INLINE, false };
}
