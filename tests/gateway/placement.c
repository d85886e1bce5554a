#include "rpc/placement/placement.h"

#include "tests/gateway/invent.h"
#include "tests/suite.h"

#define INLINE 4096
#define ROUNDS 20000

static struct draft call;
static struct draft reply;
static struct rpc_call_header header;
static struct xprt_call sent;
static struct message split;

static void prepare(uint32_t inline_size)
{
	struct span span = draft_span(&call);

	REQUIRE(rpc_parse_call(&span, &header) == RPC_SUCCESS);
	placement_prepare_call(&header, &span, inline_size, &sent);
	REQUIRE(draft_equals(&call, &sent.message));
}

static unsigned int count_direct(const struct message *message)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < message->count; i++)
		count += message->spans[i].direct;
	return count;
}

/* The reply as a transport hands it over when its first @placed items went to sinks. */
static void arrive(unsigned int placed)
{
	static struct draft rest;
	uint32_t from = 0;

	rest.len = 0;
	for (unsigned int i = 0; i <= placed; i++) {
		struct item item = i < placed ? reply.items[i] : (struct item){ reply.len, 0 };

		memcpy(rest.bytes + rest.len, reply.bytes + from, item.offset - from);
		rest.len += item.offset - from;
		from = item.offset + item.len + pad4(item.len);
		if (i < placed)
			sent.placed[i] =
				(struct span){ reply.bytes + item.offset, .len = item.len };
	}
	sent.reply = draft_span(&rest);
	sent.placed_count = placed;
}

/* It must be the whole reply again, with just its first @marked items direct. */
static void expect_split(unsigned int write_chunks, unsigned int marked)
{
	uint32_t offset = 0;
	unsigned int seen = 0;

	REQUIRE(placement_split_reply(&header, &sent, write_chunks, &split));
	REQUIRE(draft_equals(&reply, &split));
	REQUIRE(count_direct(&split) == marked);
	for (const struct span *span = split.spans; span < split.spans + split.count; span++) {
		if (span->direct) {
			REQUIRE(reply.items[seen].offset == offset);
			REQUIRE(reply.items[seen++].len == span->len);
		}
		offset += span->len + span_pad(span);
	}
}

static void expect_long_both_ways(void)
{
	prepare(INLINE);
	CU_ASSERT_EQUAL(sent.message.count, 1);
	CU_ASSERT_EQUAL(sent.sink_count, 0);
	CU_ASSERT_EQUAL(sent.reply_max, MESSAGE_MAX_SIZE);
}

static void v3_read_gets_a_sink(void)
{
	start_call(&call, 1, NFS, 3, 6, PLAIN);
	put_opaque(&call, 33);
	put(&call, 0, 0, 70001);
	prepare(1024);
	REQUIRE(sent.sink_count == 1);
	CU_ASSERT_EQUAL(sent.sinks[0].len, 70004);
	CU_ASSERT_EQUAL(sent.reply_max, RPC_REPLY_HEADER_MAX + 4 + 88 + 12);

	start_reply(&reply, 1);
	put(&reply, 0, true);
	put_bytes(&reply, 84);
	put(&reply, 4097, true);
	put_direct(&reply, 4097);
	arrive(0);
	expect_split(0, 0);
	expect_split(1, 1);
	arrive(1);
	expect_split(0, 1);

	sent.placed[0].len = 4100;
	expect_split(1, 1);
	sent.placed[0].len = 4096;
	CU_ASSERT_FALSE(placement_split_reply(&header, &sent, 1, &split));
}

static void v3_symlink_text_follows_its_attributes(void)
{
	start_call(&call, 1, NFS, 3, 10, PLAIN);
	put_opaque(&call, 32);
	put_opaque(&call, 7);
	/* A mode, no owner, group or size, the server's time, and ours. */
	put(&call, true, 0777, false, false, false, 1, 2, 1000, 0);
	put_direct(&call, 4095);
	prepare(INLINE);
	REQUIRE(sent.message.count == 2);
	CU_ASSERT(sent.message.spans[1].direct && sent.message.spans[1].len == 4095);
	CU_ASSERT(sent.reply_max < 1024);
}

static void only_the_largest_argument_is_direct(void)
{
	start_compound(&call, 1, 5, KRB5);
	put_putfh(&call);
	put_write(&call, 5000);
	put_write(&call, 8193);
	put_write(&call, 6000);
	put(&call, OP_GETATTR, 1, 0x18);
	prepare(INLINE);
	REQUIRE(sent.message.count == 3);
	CU_ASSERT_EQUAL(count_direct(&sent.message), 1);
	CU_ASSERT_PTR_EQUAL(sent.message.spans[1].data, call.bytes + call.items[1].offset);
	CU_ASSERT_EQUAL(sent.message.spans[1].len, 8193);
}

static void never_a_sink_beside_a_reply_chunk(void)
{
	const uint32_t acl = 1 << 12;

	start_compound(&call, 1, 2, PLAIN);
	put_read(&call, 65536);
	put(&call, OP_GETATTR, 1, acl);
	expect_long_both_ways();

	/* The owner and the group fit in 4 KiB, but not in 1. */
	start_compound(&call, 1, 2, PLAIN);
	put_read(&call, 65536);
	put(&call, OP_GETATTR, 2, 0, 3 << 4);
	prepare(INLINE);
	CU_ASSERT_EQUAL(sent.sink_count, 1);
	prepare(1024);
	CU_ASSERT_EQUAL(sent.sink_count, 0);
	CU_ASSERT(sent.reply_max > 65536 + 2048);

	start_compound(&call, 1, 2, PLAIN);
	put_read(&call, 65536);
	put_read(&call, 65536);
	prepare(INLINE);
	CU_ASSERT_EQUAL(sent.sink_count, 0);
	CU_ASSERT(sent.reply_max > 2 * 65536 && sent.reply_max < 2 * 65536 + 1024);
}

static void a_link_comes_back_in_the_reply(void)
{
	start_compound(&call, 1, 2, PLAIN);
	put_putfh(&call);
	put(&call, OP_READLINK);
	prepare(INLINE);
	CU_ASSERT_EQUAL(sent.sink_count, 0);
	CU_ASSERT(sent.reply_max > 4096 && sent.reply_max < 16384);
}

/* The example of RFC 8267, section 6.4.3, with a READ at the end of its file. */
static void results_pair_with_chunks_in_order(void)
{
	start_compound(&call, 1, 0, PLAIN);
	prepare(INLINE);
	start_compound_reply(&reply, 1, 6);
	put(&reply, OP_PUTFH, 0);
	put_read_result(&reply, 0);
	put(&reply, OP_GETATTR, 0, 1, 0x10, 8, 0, 77, OP_READLINK, 0);
	put_direct(&reply, 1025);
	put_read_result(&reply, 9);
	put(&reply, OP_READ, 21);
	arrive(0);
	for (unsigned int chunks = 0; chunks < 12; chunks++)
		expect_split(chunks, MIN(chunks, 3));
}

static void what_cannot_be_read_is_left_whole(void)
{
	static const uint32_t unknown[] = { 0, 2, NFS4_RULES, 10044, UINT32_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		start_compound(&call, 1, 3, PLAIN);
		put_read(&call, 100);
		put_write(&call, 9000);
		put(&call, unknown[i]);
		expect_long_both_ways();
	}
	for (enum security security = KRB5I; security <= KRB5P; security++) {
		start_compound(&call, 1, 2, security);
		put_read(&call, 100);
		put_write(&call, 9000);
		expect_long_both_ways();
		start_compound_reply(&reply, 1, 1);
		put_read_result(&reply, 100);
		arrive(0);
		expect_split(1, 0);
	}
	start_call(&call, 1, PRIVATE, 3, 6, PLAIN);
	put(&call, 0, 0, 0, 100);
	expect_long_both_ways();
	start_call(&call, 1, NFS, 3, NFS3_RULES, PLAIN);
	expect_long_both_ways();
}

static void huge_counts_are_capped(void)
{
	start_compound(&call, 1, 1, PLAIN);
	put_read(&call, UINT32_MAX);
	prepare(INLINE);
	CU_ASSERT(sent.sink_count == 1 && sent.sinks[0].len <= MESSAGE_MAX_SIZE);

	start_compound(&call, 1, UINT32_MAX, PLAIN);
	put_putfh(&call);
	expect_long_both_ways();
}

static void invent_exchange(void)
{
	uint32_t count = 1 + suite_random() % 12;

	if (suite_random() % 4 == 0) {
		uint32_t procedure = 1 + suite_random() % (NFS3_RULES - 1);

		start_call(&call, 1, NFS, 3, procedure, suite_random() % 2 ? PLAIN : KRB5);
		start_reply(&reply, 1);
		invent_operation(&nfs3_rules[procedure], &call, &reply);
		return;
	}
	start_compound(&call, 1, count, PLAIN);
	start_compound_reply(&reply, 1, count);
	while (count--) {
		uint32_t number =
			suite_random() % 5 ? 3 + suite_random() % (NFS4_RULES - 3) : OP_READ;

		put(&call, number);
		put(&reply, number);
		REQUIRE(nfs4_rules[number].arguments && nfs4_rules[number].results);
		invent_operation(&nfs4_rules[number], &call, &reply);
	}
}

static void random_exchanges_keep_within_their_bounds(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t largest = 0;

		invent_exchange();
		prepare(1024 << suite_random() % 4);
		for (unsigned int i = 0; i < call.item_count; i++)
			largest = MAX(largest, call.items[i].len);
		REQUIRE(count_direct(&sent.message) == (largest > 0));
		REQUIRE(!largest || sent.message.spans[1].len == largest);

		arrive(MIN(sent.sink_count, reply.item_count));
		REQUIRE(!sent.placed_count || sent.placed[0].len <= sent.sinks[0].len);
		/* The invented reply has no verifier. */
		REQUIRE(sent.reply.len + MAX_AUTH_BYTES <= sent.reply_max);

		unsigned int items = MIN(reply.item_count, MESSAGE_MAX_DIRECT);
		unsigned int placed = suite_random() % (items + 1);
		unsigned int chunks = suite_random() % 10;

		arrive(placed);
		expect_split(chunks, MIN(MAX(chunks, placed), items));
	}
}

/* Returns a copy in memory of just its size, where a sanitizer sees any step past the end. */
static struct span damage(const struct draft *draft, uint32_t intact)
{
	static const uint32_t words[] = { 0, 1, 3, 0x7fffffff, 0xfffffffd, UINT32_MAX };
	uint32_t len = draft->len;

	if (suite_random() % 2)
		len = intact + suite_random() % (len - intact + 1);

	struct span span = { .data = malloc(len), .len = len };

	REQUIRE(span.data);
	memcpy(span.data, draft->bytes, len);
	for (int i = 0; i < 4 && len >= intact + 4; i++)
		store_be32(span.data + intact + suite_random() % ((len - intact) / 4) * 4,
			   words[suite_random() % ARRAY_SIZE(words)]);
	return span;
}

static void expect_covers(const struct message *message, const struct span *whole)
{
	const uint8_t *at = whole->data;

	REQUIRE(message->count <= MESSAGE_MAX_SPANS && !message->spans[0].direct);
	for (unsigned int i = 0; i < message->count; i++) {
		REQUIRE(message->spans[i].data == at);
		at += message->spans[i].len + span_pad(&message->spans[i]);
	}
	REQUIRE(at == whole->data + whole->len);
}

static void damaged_messages_pass_unchanged(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		invent_exchange();
		prepare(INLINE);

		struct span damaged = damage(&call, header.size);

		placement_prepare_call(&header, &damaged, INLINE, &sent);
		expect_covers(&sent.message, &damaged);
		REQUIRE(sent.reply_max <= MESSAGE_MAX_SIZE);
		free(damaged.data);

		sent.reply = damage(&reply, 8);
		sent.placed_count = 0;
		REQUIRE(placement_split_reply(&header, &sent, 16, &split));
		expect_covers(&split, &sent.reply);
		free(sent.reply.data);
	}
}

CU_TestInfo cases[] = {
	CASE(v3_read_gets_a_sink),
	CASE(v3_symlink_text_follows_its_attributes),
	CASE(only_the_largest_argument_is_direct),
	CASE(never_a_sink_beside_a_reply_chunk),
	CASE(a_link_comes_back_in_the_reply),
	CASE(results_pair_with_chunks_in_order),
	CASE(what_cannot_be_read_is_left_whole),
	CASE(huge_counts_are_capped),
	CASE(random_exchanges_keep_within_their_bounds),
	CASE(damaged_messages_pass_unchanged),
	CU_TEST_INFO_NULL,
};
