#include "rpc/placement/shape.h"

static uint32_t maximum(const struct field *field, uint32_t asked)
{
	return MIN(field->value == ASKED ? asked : field->value, MESSAGE_MAX_SIZE);
}

static bool walk_array(const struct field *item, uint32_t count, struct walk *walk)
{
	while (count--)
		if (!shape_walk(item, walk))
			return false;
	return true;
}

static bool walk_list(const struct field *item, uint32_t follows, struct walk *walk)
{
	while (follows)
		if (!shape_walk(item, walk) || !cursor_u32(&walk->in, &follows))
			return false;
	return true;
}

static bool walk_union(const struct field *arm, uint32_t discriminant, struct walk *walk)
{
	for (; arm->kind != FIELD_END; arm++)
		if (arm->value == discriminant || arm->value == ANY)
			return shape_walk(arm->inner, walk);
	return false;
}

static bool walk_attributes(const struct field *field, uint32_t words, struct walk *walk)
{
	uint64_t bytes = 0;

	for (uint64_t word = 0; word < words; word++) {
		uint32_t bits;

		if (!cursor_u32(&walk->in, &bits))
			return false;
		for (; bits; bits &= bits - 1) {
			uint64_t number = word * 32 + __builtin_ctz(bits);

			bytes += number < field->value ? field->inner[number].value : ANY;
		}
	}
	walk->asked = MIN(bytes, ANY);
	return true;
}

/* Every kind that varies in size opens with a word. */
static bool walk_after_word(const struct field *field, uint32_t word, struct walk *walk)
{
	if (field->value == ASKED || field->kind == FIELD_COUNT)
		walk->asked = word;

	switch (field->kind) {
	case FIELD_OPAQUE:
		return cursor_take(&walk->in, (uint64_t)word + pad4(word));
	case FIELD_DIRECT:
		return walk->direct(walk, word);
	case FIELD_ARRAY:
	case FIELD_PACKED:
		return walk_array(field->inner, word, walk);
	case FIELD_LIST:
		return walk_list(field->inner, word, walk);
	case FIELD_UNION:
		return walk_union(field->inner, word, walk);
	case FIELD_ATTRIBUTES:
		return walk_attributes(field, word, walk);
	default:
		return true;
	}
}

bool shape_walk(const struct field *shape, struct walk *walk)
{
	for (const struct field *field = shape; field->kind != FIELD_END; field++) {
		uint32_t word;

		if (field->kind == FIELD_FIXED) {
			if (!cursor_take(&walk->in, field->value))
				return false;
		} else if (field->kind != FIELD_SPARE) {
			if (!cursor_u32(&walk->in, &word) || !walk_after_word(field, word, walk))
				return false;
		}
	}
	return true;
}

/* Direct items are added to @bound, and the other bytes returned. None is inside an array. */
static uint64_t inner_bytes(const struct field *shape, uint32_t asked, struct bound *bound)
{
	uint64_t before = bound->bytes;

	shape_bound(shape, asked, bound);

	uint64_t bytes = bound->bytes - before;

	bound->bytes = before;
	return MIN(bytes, MESSAGE_MAX_SIZE);
}

static uint64_t bytes_after_word(const struct field *field, uint32_t asked, struct bound *bound)
{
	uint32_t max = maximum(field, asked);
	uint64_t largest = 0;

	switch (field->kind) {
	case FIELD_DIRECT:
		bound->direct_bytes += max + pad4(max);
		bound->direct_count++;
		bound->asked_for |= field->value == ASKED;
		return 0;
	case FIELD_ARRAY:
		return max * inner_bytes(field->inner, asked, bound);
	case FIELD_UNION:
		for (const struct field *arm = field->inner; arm->kind != FIELD_END; arm++) {
			uint64_t bytes = inner_bytes(arm->inner, asked, bound);

			largest = MAX(largest, bytes);
		}
		return largest;
	default:
		return max + pad4(max);
	}
}

void shape_bound(const struct field *shape, uint32_t asked, struct bound *bound)
{
	for (const struct field *field = shape; field->kind != FIELD_END; field++) {
		uint64_t bytes = field->value;

		if (field->kind != FIELD_FIXED && field->kind != FIELD_SPARE)
			bytes = sizeof(uint32_t) + bytes_after_word(field, asked, bound);
		bound->bytes += bytes;
	}
}
