#include "daemon/nfs/locks/ranges.h"

#include "xprt/base/macros.h"

#include <stdlib.h>
#include <string.h>

/* What setting a range comes to: items[from] up to items[to] give way to the pieces. */
struct edit {
	unsigned int from;
	unsigned int to;
	unsigned int count;
	struct range pieces[3];
};

bool range_init(struct range *range, uint64_t offset, uint64_t length, short type)
{
	if (offset > RANGE_END || (length && length - 1 > RANGE_END - offset))
		return false;
	*range = (struct range){ offset, length ? offset + length - 1 : RANGE_END, type };
	return true;
}

/* The index of the first item that ends at @offset or later. */
static unsigned int seek(const struct ranges *ranges, int64_t offset)
{
	unsigned int low = 0;
	unsigned int high = ranges->count;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (ranges->items[middle].last < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_piece(struct edit *edit, struct range piece)
{
	if (piece.type == F_UNLCK)
		return;
	/* Pieces come in order, and only an unlocked one leaves a gap. */
	if (edit->count && edit->pieces[edit->count - 1].type == piece.type &&
	    edit->pieces[edit->count - 1].last + 1 == piece.first)
		edit->pieces[edit->count - 1].last = piece.last;
	else
		edit->pieces[edit->count++] = piece;
}

/* The edit takes in the items that only touch @range, as they may merge with it. */
static struct edit plan(const struct ranges *ranges, const struct range *range)
{
	const struct range *items = ranges->items;
	struct edit edit = { .from = seek(ranges, range->first - 1) };

	edit.to = edit.from;
	while (edit.to < ranges->count && items[edit.to].first - 1 <= range->last)
		edit.to++;
	if (edit.from < edit.to && items[edit.from].first < range->first)
		add_piece(&edit, (struct range){ items[edit.from].first, range->first - 1,
						 items[edit.from].type });
	add_piece(&edit, *range);
	if (edit.from < edit.to && items[edit.to - 1].last > range->last)
		add_piece(&edit, (struct range){ range->last + 1, items[edit.to - 1].last,
						 items[edit.to - 1].type });
	return edit;
}

bool ranges_reserve(struct ranges *ranges, unsigned int steps)
{
	unsigned int needed = ranges->count + 2 * steps;

	if (needed <= ranges->room && ranges->room / 8 <= needed)
		return true;

	unsigned int room = needed + needed / 2 + 1;
	struct range *items = reallocarray(ranges->items, room, sizeof(*items));

	if (!items)
		return needed <= ranges->room;
	ranges->items = items;
	ranges->room = room;
	return true;
}

void ranges_set(struct ranges *ranges, const struct range *range)
{
	struct edit edit = plan(ranges, range);
	struct range *at = ranges->items + edit.from;

	memmove(at + edit.count, ranges->items + edit.to, (ranges->count - edit.to) * sizeof(*at));
	memcpy(at, edit.pieces, edit.count * sizeof(*at));
	ranges->count += edit.count - (edit.to - edit.from);
}

bool ranges_would_grow(const struct ranges *ranges, const struct range *range)
{
	struct edit edit = plan(ranges, range);

	return edit.count > edit.to - edit.from;
}

bool ranges_cover(const struct ranges *ranges, const struct range *range)
{
	unsigned int i = seek(ranges, range->first);

	return i < ranges->count && ranges->items[i].first <= range->first &&
	       ranges->items[i].last >= range->last && ranges->items[i].type == range->type;
}

const struct range *ranges_conflict(const struct ranges *ranges, const struct range *wanted)
{
	for (unsigned int i = seek(ranges, wanted->first);
	     i < ranges->count && ranges->items[i].first <= wanted->last; i++)
		if (wanted->type == F_WRLCK || ranges->items[i].type == F_WRLCK)
			return &ranges->items[i];
	return NULL;
}

struct range *ranges_snapshot(const struct ranges *ranges, const struct range *range,
			      unsigned int *count)
{
	struct edit edit = plan(ranges, range);
	struct range *steps = calloc(2 * (edit.to - edit.from) + 1, sizeof(*steps));
	int64_t covered = range->first - 1;

	*count = 0;
	if (!steps)
		return NULL;
	for (unsigned int i = edit.from; i < edit.to; i++) {
		const struct range *item = &ranges->items[i];
		int64_t first = MAX(item->first, range->first);

		if (!range_overlaps(item, range))
			continue;
		if (first > covered + 1)
			steps[(*count)++] = (struct range){ covered + 1, first - 1, F_UNLCK };
		covered = MIN(item->last, range->last);
		steps[(*count)++] = (struct range){ first, covered, item->type };
	}
	if (covered < range->last)
		steps[(*count)++] = (struct range){ covered + 1, range->last, F_UNLCK };
	return steps;
}
