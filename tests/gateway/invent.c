#include "tests/gateway/invent.h"

#include "tests/suite.h"

/* A value for DEFAULT that has no arm of its own. */
#define NO_ARM 70

struct invention {
	struct draft *draft;
	bool is_call;
	uint32_t asked;
};

static void invent(const struct field *shape, struct invention *invention);

/* The maximum comes often, since that is where a bound fails. */
static uint32_t choose_length(const struct field *field, struct invention *invention,
			      uint32_t usual)
{
	uint32_t max = field->value;

	if (max == ASKED && !invention->is_call)
		max = invention->asked;
	if (max > LINK_TEXT_MAX)
		max = usual;

	uint32_t len = suite_random() % 2 ? max : suite_random() % (max + 1);

	if (field->value == ASKED && invention->is_call)
		invention->asked = len;
	return len;
}

static void invent_union(const struct field *arms, struct invention *invention)
{
	size_t count = 1;

	while (arms[count].kind != FIELD_END)
		count++;

	const struct field *arm = &arms[suite_random() % count];

	put(invention->draft, arm->value == ANY ? NO_ARM : arm->value);
	invent(arm->inner, invention);
}

/* As many items as fit in the bytes that were asked for. */
static void invent_filling(const struct field *field, struct invention *invention)
{
	struct draft *draft = invention->draft;
	uint32_t start = draft->len;
	uint32_t count = 0;
	uint32_t end;

	put(draft, 0);
	for (;; count++) {
		end = draft->len;
		if (field->kind == FIELD_LIST)
			store_be32(draft->bytes + end - 4, true);
		invent(field->inner, invention);
		if (field->kind == FIELD_LIST)
			put(draft, false);
		if (draft->len - start - 4 > invention->asked)
			break;
	}
	draft->len = end;
	if (field->kind == FIELD_LIST)
		store_be32(draft->bytes + end - 4, false);
	else
		store_be32(draft->bytes + start, count);
}

static void invent_attribute(const struct field *field, struct invention *invention)
{
	uint32_t number = suite_random() % field->value;

	put(invention->draft, number / 32 + 1);
	for (uint32_t word = 0; word < number / 32; word++)
		put(invention->draft, 0);
	put(invention->draft, 1U << number % 32);
	invention->asked = field->inner[number].value;
}

static void invent(const struct field *shape, struct invention *invention)
{
	struct draft *draft = invention->draft;

	for (const struct field *field = shape; field->kind != FIELD_END; field++) {
		uint32_t count;

		switch (field->kind) {
		case FIELD_FIXED:
			put_bytes(draft, field->value);
			break;
		case FIELD_OPAQUE:
			put_opaque(draft, choose_length(field, invention, 41));
			break;
		case FIELD_DIRECT:
			put_direct(draft, choose_length(field, invention, 3001));
			break;
		case FIELD_ARRAY:
			count = choose_length(field, invention, 3);
			put(draft, count);
			while (count--)
				invent(field->inner, invention);
			break;
		case FIELD_LIST:
		case FIELD_PACKED:
			invent_filling(field, invention);
			break;
		case FIELD_UNION:
			invent_union(field->inner, invention);
			break;
		case FIELD_COUNT:
			invention->asked = suite_random() % 2000;
			put(draft, invention->asked);
			break;
		case FIELD_ATTRIBUTES:
			invent_attribute(field, invention);
			break;
		default:
			break;
		}
	}
}

void invent_operation(const struct operation *operation, struct draft *call, struct draft *reply)
{
	struct invention invention = { call, true, 0 };

	invent(operation->arguments, &invention);
	invention.draft = reply;
	invention.is_call = false;
	invent(operation->results, &invention);
}
