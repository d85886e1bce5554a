/* The RPC-over-RDMA header and private data: what is accepted must add up, within the input. */
#include "tests/fuzz/fuzz.h"
#include "xprt/rdma/header.h"

static void check_chunk(const struct chunk *chunk)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < chunk->count; i++)
		bytes += chunk_segment(chunk, i).length;
	CHECK(bytes == chunk->bytes);
}

static void check_reads(const struct rdma_header *header)
{
	uint64_t bytes = 0;
	uint32_t position;

	for (uint32_t i = 0; i < header->read_entries; i++)
		bytes += read_entry(header, i, &position).length;
	for (unsigned int i = 0; i < header->read_count; i++) {
		CHECK(!i || header->reads[i - 1].position < header->reads[i].position);
		bytes -= header->reads[i].bytes;
	}
	CHECK(!bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rdma_private settings = rdma_private_decode(data, size);
	struct rdma_header header;

	CHECK(settings.send_size >= RDMA_MIN_INLINE && settings.receive_size >= RDMA_MIN_INLINE);
	if (rdma_header_decode(&header, data, size) || header.procedure == RDMA_ERROR)
		return 0;
	CHECK(header.size <= size && header.size % 4 == 0);
	check_reads(&header);
	for (unsigned int i = 0; i < header.write_count; i++)
		check_chunk(&header.writes[i]);
	if (header.has_reply)
		check_chunk(&header.reply);
	return 0;
}
