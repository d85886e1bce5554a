/* A daemon's report as tables or as JSON. Its records name their own columns. */
#include "daemon/cli/status.h"

#include "daemon/cli/format.h"
#include "daemon/cli/json.h"
#include "xprt/base/macros.h"

#include <stdio.h>
#include <string.h>

#define MAX_COLUMNS 16
#define MAX_WIDTH 64

static const char *const lists[] = { "listeners", "exports", "routes", "connections",
				     "procedures" };

/* Each is a field, summed over the records of a kind. */
static const struct rate {
	const char *kind;
	const char *field;
} rates[] = {
	{ "procedures", "calls" },
	{ "procedures", "errors" },
	{ "counters", "received_bytes" },
	{ "counters", "sent_bytes" },
};

/* The next record of @kind after @record, or with NULL the first. */
static const struct record *next(const struct status *status, const char *kind,
				 const struct record *record)
{
	for (record = record ? record + 1 : status->records;
	     record < status->records + status->record_count; record++)
		if (!strcmp(record->kind, kind))
			return record;
	return NULL;
}

static uint64_t total(const struct status *status, const char *kind, const char *name)
{
	uint64_t sum = 0;

	for (const struct record *record = NULL; (record = next(status, kind, record));)
		for (size_t i = 0; i < record->field_count; i++)
			if (!strcmp(record->fields[i].name, name))
				sum += record->fields[i].number;
	return sum;
}

static double per_second(const struct rate *rate, const struct status *status,
			 const struct status *before)
{
	uint64_t now = total(status, rate->kind, rate->field);
	uint64_t then = total(before, rate->kind, rate->field);

	/* A daemon that has been restarted counts from zero. */
	return (double)(now < then ? now : now - then) * SECOND /
	       (double)(status->time - before->time);
}

static void json_record(const char *key, const struct record *record)
{
	json_begin_object(key);
	for (size_t i = 0; record && i < record->field_count; i++) {
		const struct field *field = &record->fields[i];

		if (field->type == FIELD_TEXT)
			json_string(field->name, field->text);
		else if (field->type == FIELD_SWITCH)
			json_bool(field->name, field->number);
		else
			json_uint(field->name, field->number);
	}
	json_end_object();
}

void status_print_json(const struct status *status, const struct status *before)
{
	json_begin_object(NULL);
	json_record("daemon", next(status, "daemon", NULL));
	json_record("counters", next(status, "counters", NULL));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		json_begin_array(lists[i]);
		for (const struct record *record = NULL; (record = next(status, lists[i], record));)
			json_record(NULL, record);
		json_end_array();
	}
	if (before) {
		json_begin_object("per_second");
		for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
			json_double(rates[i].field, per_second(&rates[i], status, before));
		json_end_object();
	}
	json_end_object();
}

static bool is_bytes(const char *name)
{
	return strstr(name, "_bytes");
}

static const char *cell(const struct field *field, struct quantity *room)
{
	if (field->type == FIELD_SWITCH)
		return field->number ? "yes" : "no";
	if (field->type == FIELD_NUMBER && is_bytes(field->name)) {
		*room = format_bytes((double)field->number);
		return room->text;
	}
	return *field->text ? field->text : "-";
}

static void print_row(const struct record *record, const size_t *widths, bool heading)
{
	size_t columns = MIN(record->field_count, MAX_COLUMNS);

	for (size_t i = 0; i < columns; i++) {
		struct quantity room;
		const struct field *field = &record->fields[i];
		const char *text = heading ? field->name : cell(field, &room);
		int padding = (int)(widths[i] - MIN(widths[i], strlen(text)));
		bool right = field->type == FIELD_NUMBER;

		printf("  %*s", right ? padding : 0, "");
		print_escaped(text, strlen(text));
		printf("%*s", right || i + 1 == columns ? 0 : padding, "");
	}
	putchar('\n');
}

static void print_table(const struct status *status, const char *kind)
{
	const struct record *first = next(status, kind, NULL);
	size_t widths[MAX_COLUMNS] = { 0 };

	if (!first)
		return;
	for (const struct record *record = first; record; record = next(status, kind, record)) {
		for (size_t i = 0; i < MIN(record->field_count, MAX_COLUMNS); i++) {
			struct quantity room;
			size_t len = strnlen(cell(&record->fields[i], &room), MAX_WIDTH);

			widths[i] = MAX(widths[i], MAX(len, strlen(record->fields[i].name)));
		}
	}
	printf("%s\n", kind);
	print_row(first, widths, true);
	for (const struct record *record = first; record; record = next(status, kind, record))
		print_row(record, widths, false);
	putchar('\n');
}

static void print_rates(const struct status *status, const struct status *before)
{
	fputs("per second:", stdout);
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		const char *name = rates[i].field;
		double rate = per_second(&rates[i], status, before);

		if (is_bytes(name))
			printf("  %s %.*s", format_bytes(rate).text, (int)strcspn(name, "_"), name);
		else
			printf("  %.0f %s", rate, name);
	}
	fputs("\n\n", stdout);
}

void status_print_text(const struct status *status, const struct status *before)
{
	if (before)
		print_rates(status, before);
	print_table(status, "daemon");
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		print_table(status, lists[i]);
}
