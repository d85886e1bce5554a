/*
 * The walkers of NFSv3 messages and NFSv4 COMPOUNDs: however they cut a message up, it must be the
 * same bytes. An input is the length of the call, of an item that was placed and of the count of
 * Write chunks, as words, and then the call and its reply.
 */
#include "rpc/placement/placement.h"

#include "tests/fuzz/fuzz.h"

static uint8_t placed_bytes[4096];

static void check_same_stream(const struct message *message, const struct span *original)
{
	size_t offset = 0;

	CHECK(message->count && message->count <= MESSAGE_MAX_SPANS && !message->spans[0].direct);
	for (unsigned int i = 0; i < message->count; i++) {
		const struct span *span = &message->spans[i];

		if (span->direct)
			CHECK(offset >= 4 && load_be32(original->data + offset - 4) == span->len);
		if (span->data == placed_bytes)
			continue;
		CHECK(!span->len || span->data == original->data + offset);
		offset += span->len + span_pad(span);
	}
	CHECK(offset == original->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, size };
	struct rpc_call_header header;
	struct xprt_call out = { 0 };
	struct message message;
	uint32_t call_len, placed_len, write_chunks;

	if (!cursor_u32(&in, &call_len) || !cursor_u32(&in, &placed_len) ||
	    !cursor_u32(&in, &write_chunks) || !cursor_take(&in, call_len) || in.left < 8)
		return 0;

	struct span call = { .data = fuzz_copy(in.at - call_len, call_len), .len = call_len };

	out.reply = (struct span){ .data = fuzz_copy(in.at, in.left), .len = in.left };
	if (rpc_parse_call(&call, &header) == RPC_SUCCESS) {
		placement_prepare_call(&header, &call, 1024, &out);
		check_same_stream(&out.message, &call);
		CHECK(out.sink_count <= 1 && out.reply_max <= MESSAGE_MAX_SIZE);
		out.placed_count = out.sink_count;
		out.placed[0] = (struct span){ .data = placed_bytes,
					       .len = MIN(placed_len % sizeof(placed_bytes),
							  out.sinks[0].len) };
		if (placement_split_reply(&header, &out, write_chunks % (MESSAGE_MAX_DIRECT + 1),
					  &message))
			check_same_stream(&message, &out.reply);
	}
	free(call.data);
	free(out.reply.data);
	return 0;
}
