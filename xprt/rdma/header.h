/* The transport header of RPC-over-RDMA version 1 (RFC 8166), and the private data of RFC 8797. */
#pragma once

#include "xprt/message.h"

#define RDMA_VERSION 1
#define RDMA_MIN_INLINE 1024

enum rdma_procedure {
	RDMA_MSG = 0,
	RDMA_NOMSG = 1,
	RDMA_ERROR = 4
};
enum rdma_error {
	RDMA_ERR_VERS = 1,
	RDMA_ERR_CHUNK = 2
};

#define RDMA_FIXED_SIZE 16
/* With three empty lists. */
#define RDMA_HEADER_MIN (RDMA_FIXED_SIZE + 3 * 4)
#define RDMA_SEGMENT_SIZE 16
/* What each adds to a header. A Write chunk and the Reply chunk also add their segments. */
#define RDMA_READ_ENTRY_SIZE (8 + RDMA_SEGMENT_SIZE)
#define RDMA_WRITE_CHUNK_SIZE 8
#define RDMA_REPLY_CHUNK_SIZE 4

#define RDMA_MAX_READ_CHUNKS (MESSAGE_MAX_DIRECT + 1)

struct segment {
	uint32_t handle;
	uint32_t length;
	uint64_t offset;
};

/* Segments stay in the Receive's buffer, so only its size limits their number. */
struct chunk {
	const uint8_t *segments;
	uint32_t count;
	uint64_t bytes;
};

/* All the entries of the Read list that have one position. */
struct read_chunk {
	uint32_t position;
	uint64_t bytes;
};

struct rdma_header {
	uint32_t xid;
	uint32_t version;
	uint32_t credits;
	uint32_t procedure;
	uint32_t error; /* of an RDMA_ERROR */
	uint32_t size;

	const uint8_t *read_list;
	uint32_t read_entries;
	unsigned int read_count;
	unsigned int write_count;
	bool has_reply;
	struct chunk reply;
	struct chunk writes[MESSAGE_MAX_DIRECT];
	struct read_chunk reads[RDMA_MAX_READ_CHUNKS]; /* by position */
};

/*
 * Returns 0; -ENODATA if it is too short to be answered; or, with the fixed fields set,
 * -EPROTONOSUPPORT for another version and -EBADMSG for whatever else deserves ERR_CHUNK.
 */
int rdma_header_decode(struct rdma_header *header, const uint8_t *data, size_t len);

static inline struct segment segment_load(const uint8_t *p)
{
	return (struct segment){ load_be32(p), load_be32(p + 4), load_be64(p + 8) };
}

static inline struct segment chunk_segment(const struct chunk *chunk, uint32_t index)
{
	return segment_load(chunk->segments + (size_t)index * RDMA_SEGMENT_SIZE);
}

static inline struct segment read_entry(const struct rdma_header *header, uint32_t index,
					uint32_t *position)
{
	const uint8_t *entry = header->read_list + (size_t)index * RDMA_READ_ENTRY_SIZE;

	*position = load_be32(entry + 4);
	return segment_load(entry + 8);
}

static inline uint8_t *segment_store(uint8_t *p, struct segment segment)
{
	return store_be64(store_be32(store_be32(p, segment.handle), segment.length),
			  segment.offset);
}

static inline uint8_t *rdma_fixed_store(uint8_t *p, uint32_t xid, uint32_t version,
					uint32_t credits, enum rdma_procedure procedure)
{
	return store_be32(store_be32(store_be32(store_be32(p, xid), version), credits), procedure);
}

#define RDMA_PRIVATE_SIZE 8

struct rdma_private {
	uint32_t send_size;
	uint32_t receive_size;
	bool remote_invalidation;
};

void rdma_private_encode(const struct rdma_private *settings, uint8_t out[RDMA_PRIVATE_SIZE]);
/* Gives the protocol's defaults if @data holds none. */
struct rdma_private rdma_private_decode(const void *data, size_t len);
