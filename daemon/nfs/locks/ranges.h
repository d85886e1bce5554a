/* The byte ranges that one open file description has locked, kept as the kernel keeps them. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

#define RANGE_END INT64_MAX

struct range {
	int64_t first;
	int64_t last;
	short type; /* F_RDLCK, F_WRLCK or F_UNLCK */
};

/* In order, apart from each other, and never F_UNLCK. Neighbours of one type are merged. */
struct ranges {
	struct range *items;
	unsigned int count;
	unsigned int room;
};

/* From an offset and a length, where 0 means no end. False if it reaches past RANGE_END. */
bool range_init(struct range *range, uint64_t offset, uint64_t length, short type);

static inline uint64_t range_length(const struct range *range)
{
	return range->last == RANGE_END ? 0 : range->last - range->first + 1;
}

static inline bool range_overlaps(const struct range *a, const struct range *b)
{
	return a->first <= b->last && b->first <= a->last;
}

/* Makes room for @steps calls of ranges_set(). */
bool ranges_reserve(struct ranges *ranges, unsigned int steps);
void ranges_set(struct ranges *ranges, const struct range *range);
/* Whether ranges_set() would make them more. */
bool ranges_would_grow(const struct ranges *ranges, const struct range *range);

/* Whether they hold all of @range, with its type. */
bool ranges_cover(const struct ranges *ranges, const struct range *range);

/* The first of @ranges that would keep another owner from taking @wanted, or NULL. */
const struct range *ranges_conflict(const struct ranges *ranges, const struct range *wanted);

/*
 * The steps that would bring the bytes of @range back to what they are now, for free(). Returns
 * NULL if memory is short.
 */
struct range *ranges_snapshot(const struct ranges *ranges, const struct range *range,
			      unsigned int *count);
