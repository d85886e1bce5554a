#include "tests/gateway/messages.h"

#include "tests/suite.h"

#define RPCSEC_GSS 6

void put_words(struct draft *draft, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++, draft->len += 4)
		store_be32(draft->bytes + draft->len, words[i]);
}

void put_bytes(struct draft *draft, uint32_t len)
{
	memset(draft->bytes + draft->len, 0, len + pad4(len));
	if (!draft->blank)
		suite_random_bytes(draft->bytes + draft->len, len);
	draft->len += len + pad4(len);
}

void put_opaque(struct draft *draft, uint32_t len)
{
	put(draft, len);
	put_bytes(draft, len);
}

void put_direct(struct draft *draft, uint32_t len)
{
	REQUIRE(draft->item_count < ARRAY_SIZE(draft->items));
	draft->items[draft->item_count++] = (struct item){ draft->len + 4, len };
	put_opaque(draft, len);
}

void start_call(struct draft *draft, uint32_t xid, uint32_t program, uint32_t version,
		uint32_t procedure, enum security security)
{
	draft->len = 0;
	draft->item_count = 0;
	put(draft, xid, 0, 2, program, version, procedure);
	if (security == PLAIN) {
		put(draft, 0, 0, 0, 0);
		return;
	}
	/* Version, procedure, sequence number, service and handle; then the verifier. */
	put(draft, RPCSEC_GSS, 28, 1, 0, xid, security);
	put_opaque(draft, 8);
	put(draft, RPCSEC_GSS);
	put_opaque(draft, 37);
}

void start_reply(struct draft *draft, uint32_t xid)
{
	draft->len = 0;
	draft->item_count = 0;
	put(draft, xid, 1, 0, 0, 0, 0);
}

void start_compound(struct draft *draft, uint32_t xid, uint32_t operations, enum security security)
{
	start_call(draft, xid, NFS, 4, 1, security);
	put_opaque(draft, 5);
	put(draft, 2, operations);
}

void start_compound_reply(struct draft *draft, uint32_t xid, uint32_t operations)
{
	start_reply(draft, xid);
	put(draft, 0);
	put_opaque(draft, 5);
	put(draft, operations);
}

void put_putfh(struct draft *draft)
{
	put(draft, OP_PUTFH);
	put_opaque(draft, 29);
}

void put_read(struct draft *draft, uint32_t count)
{
	put(draft, OP_READ, 1, 2, 3, 4, 0, 4096, count);
}

void put_read_result(struct draft *draft, uint32_t len)
{
	put(draft, OP_READ, 0, false);
	put_direct(draft, len);
}

void put_write(struct draft *draft, uint32_t len)
{
	put(draft, OP_WRITE, 1, 2, 3, 4, 0, 4096, 2);
	put_direct(draft, len);
}

struct span draft_span(struct draft *draft)
{
	return (struct span){ .data = draft->bytes, .len = draft->len };
}

bool draft_equals(const struct draft *draft, const struct message *message)
{
	const uint8_t *at = draft->bytes;

	if (message_size(message) != draft->len)
		return false;
	for (unsigned int i = 0; i < message->count; i++) {
		const struct span *span = &message->spans[i];

		if (span->len && memcmp(at, span->data, span->len) != 0)
			return false;
		at += span->len + span_pad(span);
	}
	return true;
}
