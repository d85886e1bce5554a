/* XDR types as data, with only what it takes to step over one and to bound its size. */
#pragma once

#include "xprt/message.h"

enum field_kind {
	FIELD_END,
	FIELD_FIXED,
	FIELD_SPARE,
	FIELD_OPAQUE,
	FIELD_DIRECT,
	FIELD_ARRAY,
	FIELD_LIST,
	FIELD_PACKED,
	FIELD_UNION,
	FIELD_ARM,
	FIELD_COUNT,
	FIELD_ATTRIBUTES,
};

/* A shape is an array of these that ends with FIELD_END. */
struct field {
	enum field_kind kind;
	uint32_t value;
	const struct field *inner;
};

/*
 * A field's maximum serves only to bound replies, and is never enforced. Besides a number it can
 * be one of these.
 */
#define ANY UINT32_MAX
/* In arguments: this field's length is what is asked for. In results: as much as was asked for. */
#define ASKED (UINT32_MAX - 1)

/* clang-format off */
#define SHAPE(...)	  (const struct field[]){ __VA_ARGS__, { FIELD_END, 0, NULL } }
#define FIXED(bytes)	  { FIELD_FIXED, bytes, NULL }
/* Counts towards the bound, and is not in the message. */
#define SPARE(bytes)	  { FIELD_SPARE, bytes, NULL }
#define OPAQUE(max)	  { FIELD_OPAQUE, max, NULL }
/* An opaque<> that is eligible for direct placement. */
#define DIRECT(max)	  { FIELD_DIRECT, max, NULL }
#define ARRAY(max, ...)	  { FIELD_ARRAY, max, SHAPE(__VA_ARGS__) }
/* A linked list, whose maximum is in bytes. */
#define LIST(max, ...)	  { FIELD_LIST, max, SHAPE(__VA_ARGS__) }
/* An array whose maximum is in bytes. */
#define PACKED(max, ...)  { FIELD_PACKED, max, SHAPE(__VA_ARGS__) }
#define UNION(...)	  { FIELD_UNION, 0, SHAPE(__VA_ARGS__) }
#define ARM(value, ...)	  { FIELD_ARM, value, SHAPE(__VA_ARGS__) }
/* In arguments: a number that is what is asked for. */
#define COUNT		  { FIELD_COUNT, 0, NULL }
/* In arguments: a bitmap, which asks for the sum of the @sizes whose bits are set. */
#define ATTRIBUTES(sizes) { FIELD_ATTRIBUTES, ARRAY_SIZE(sizes), sizes }
/* clang-format on */

#define VOID FIXED(0)
#define U32 FIXED(4)
#define U64 FIXED(8)
#define OPTIONAL(...) ARRAY(1, __VA_ARGS__)
/* The last arm of a union. Without one, a value that has no arm stops the walk. */
#define DEFAULT(...) ARM(ANY, __VA_ARGS__)

/* An NFSv3 procedure or an NFSv4 operation. */
struct operation {
	const struct field *arguments;
	const struct field *results;
};

struct walk {
	struct cursor in;
	uint32_t asked;
	/* Has read a direct item's length: steps over the item, or returns false to stop. */
	bool (*direct)(struct walk *walk, uint32_t len);
};

/*
 * Steps over one value. False if it is cut short or unknown, or if direct() said so. Every repeat
 * consumes input, so the time is linear in the length of the message.
 */
bool shape_walk(const struct field *shape, struct walk *walk);

struct bound {
	uint64_t bytes; /* without the contents of direct items */
	uint64_t direct_bytes;
	unsigned int direct_count;
	bool asked_for; /* the arguments gave the size of a direct item */
};

/* Adds the largest value of @shape to @bound. What has no limit counts as MESSAGE_MAX_SIZE. */
void shape_bound(const struct field *shape, uint32_t asked, struct bound *bound);
