/* Seeded properties of the transport header, the private data and text for logs. */
#include "tests/xprt/raw_qp.h"
#include "xprt/base/log.h"
#include "xprt/base/text.h"

#include <errno.h>

static uint64_t add_segments(struct words *out, uint32_t count)
{
	uint64_t bytes = 0;

	while (count--) {
		struct segment segment = { suite_random(), suite_random(), suite_random() };

		words_add_segment(out, segment);
		bytes += segment.length;
	}
	return bytes;
}

static uint64_t add_chunk(struct words *out)
{
	uint32_t count = suite_random() % 12;

	WORDS(out, 1, count);
	return add_segments(out, count);
}

static void make_header(struct words *out, struct rdma_header *made)
{
	*made = (struct rdma_header){ .read_entries = suite_random() % 20,
				      .write_count = suite_random() % (MESSAGE_MAX_DIRECT + 1),
				      .has_reply = suite_random() % 2 };
	WORDS(out, 1, RDMA_VERSION, 1, RDMA_MSG);
	for (uint32_t i = 0; i < made->read_entries; i++) {
		uint32_t chunk = suite_random() % RDMA_MAX_READ_CHUNKS;

		WORDS(out, 1, 4 * chunk);
		made->reads[chunk].bytes += add_segments(out, 1);
	}
	WORDS(out, 0);
	for (uint32_t i = 0; i < made->write_count; i++)
		made->writes[i].bytes = add_chunk(out);
	WORDS(out, 0);
	if (made->has_reply)
		made->reply.bytes = add_chunk(out);
	else
		WORDS(out, 0);
}

/* From a copy of just that size, so that a sanitizer sees any overrun. */
static int decode(const struct words *wire, size_t len, struct rdma_header *header)
{
	uint8_t *copy = malloc(MAX(len, 1));

	REQUIRE(copy);

	int rc = rdma_header_decode(header, memcpy(copy, wire->bytes, len), len);

	free(copy);
	return rc;
}

static void decodes_what_was_encoded_and_no_prefix_of_it(void)
{
	for (int round = 0; round < 2000; round++) {
		struct words wire = { 0 };
		struct rdma_header made;
		struct rdma_header got;

		make_header(&wire, &made);
		REQUIRE(!decode(&wire, wire.len, &got) && got.size == wire.len);
		CU_ASSERT(got.read_entries == made.read_entries &&
			  got.write_count == made.write_count);
		CU_ASSERT(got.has_reply == made.has_reply && got.reply.bytes == made.reply.bytes);
		for (unsigned int i = 0; i < got.write_count; i++)
			CU_ASSERT_EQUAL(got.writes[i].bytes, made.writes[i].bytes);
		for (unsigned int i = 0; i < got.read_count; i++) {
			CU_ASSERT(!i || got.reads[i].position > got.reads[i - 1].position);
			CU_ASSERT_EQUAL(got.reads[i].bytes,
					made.reads[got.reads[i].position / 4].bytes);
		}

		size_t cut = suite_random() % wire.len;

		CU_ASSERT_EQUAL(decode(&wire, cut, &got),
				cut < RDMA_HEADER_MIN ? -ENODATA : -EBADMSG);
		store_be32(wire.bytes + 16 + suite_random() % (wire.len - 16) / 4 * 4,
			   suite_random() % 40);
		CU_ASSERT(decode(&wire, wire.len, &got) || got.size <= wire.len);
	}
}

static void finds_private_data_at_any_offset(void)
{
	for (size_t offset = 0; offset < 40; offset++) {
		struct rdma_private made = { (1 + suite_random() % 256) * KIB, (1 + offset) * KIB,
					     offset % 2 };
		uint8_t data[56] = { 0 };

		rdma_private_encode(&made, data + offset);

		struct rdma_private got = rdma_private_decode(data, sizeof(data));

		CU_ASSERT(got.send_size == made.send_size &&
			  got.receive_size == made.receive_size &&
			  got.remote_invalidation == made.remote_invalidation);
		got = rdma_private_decode(data, offset + RDMA_PRIVATE_SIZE - 1);
		CU_ASSERT(got.send_size == 1024 && got.receive_size == 1024 &&
			  !got.remote_invalidation);
	}
}

static void escapes_all_that_a_terminal_would_act_on(void)
{
	char once[TEXT_ESCAPED_SIZE(32)];
	char twice[TEXT_ESCAPED_SIZE(sizeof(once))];
	uint8_t text[32];

	CU_ASSERT_STRING_EQUAL(text_escape(once, "gr\xc3\xbc\xc3\x9f\n\x1b[2J\xc2\x9b\xc0\x80", 15),
			       "gr\xc3\xbc\xc3\x9f\\x0a\\x1b[2J\\xc2\\x9b\\xc0\\x80");
	for (int round = 0; round < 5000; round++) {
		suite_random_bytes(text, sizeof(text));
		text_escape(once, text, sizeof(text));
		for (const char *p = once; *p; p++)
			REQUIRE((uint8_t)*p >= 0x20 && *p != 0x7f);
		CU_ASSERT_STRING_EQUAL(text_escape(twice, once, strlen(once)), once);
	}
}

static unsigned int lines;

static void count_line(int priority UNUSED, const char *line)
{
	CU_ASSERT_PTR_NULL(strchr(line, '\n'));
	lines++;
}

static void limits_the_rate_of_each_log_line(void)
{
	log_set_sink(count_line);
	for (int i = 0; i < 1000; i++)
		log_warning("%s", "from\na peer");
	log_debug("not at this level");
	/* A new period may begin on the way. */
	CU_ASSERT(lines >= LOG_BURST && lines <= 2 * LOG_BURST);
}

CU_TestInfo cases[] = {
	CASE(decodes_what_was_encoded_and_no_prefix_of_it),
	CASE(finds_private_data_at_any_offset),
	CASE(escapes_all_that_a_terminal_would_act_on),
	CASE(limits_the_rate_of_each_log_line),
	CU_TEST_INFO_NULL,
};
