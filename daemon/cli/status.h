/* A daemon's report on itself, in the records that daemon/monitor/report.h describes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum field_type {
	FIELD_TEXT = '=',
	FIELD_NUMBER = '#',
	FIELD_SWITCH = '?'
};

struct field {
	const char *name;
	const char *text;
	uint64_t number;
	enum field_type type;
};

struct record {
	const char *kind;
	const struct field *fields;
	size_t field_count;
};

struct status {
	uint64_t time; /* when it was asked for */
	struct record *records;
	size_t record_count;
	struct field *fields;
	char *text;
};

/* With a NULL @path, from this user's only daemon. Calls fail(); free @status either way. */
bool status_fetch(struct status *status, const char *path);
void status_free(struct status *status);

/* With an earlier report as @before, these add the rates since then. */
void status_print_json(const struct status *status, const struct status *before);
void status_print_text(const struct status *status, const struct status *before);
