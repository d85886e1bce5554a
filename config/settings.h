/*
 * The table of settings that the file, the flags, the help and --check share. Private to
 * config/.
 */
#pragma once

#include "config/config.h"

#define CANNOT_EXPORT "cannot export %s: %s; name a directory that exists"

enum section {
	SECTION_DAEMON, /* fills a struct settings */
	SECTION_EXPORT, /* a struct export_config */
	SECTION_ROUTE,	/* a struct route_config */
	SECTIONS
};

struct setting;

struct setting_type {
	bool (*parse)(const struct setting *setting, const char *text, void *field,
		      struct problem *problem);
	void (*print)(const struct setting *setting, const void *field, FILE *out);
	bool accumulates; /* each use adds to a list, which prints as whole lines */
};

struct setting {
	const char *name;
	const struct setting_type *type;
	size_t offset;
	const char *initial;
	const char *operand; /* for the help; NULL for a switch */
	const char *help;    /* NULL if it has no flag */
	const char *flag;    /* where it is not the name */
	enum section section;
	bool reloads;
	bool path;

	/* For the types that use them. */
	uint64_t min;
	uint64_t max;
	uint64_t step;
	const char *const *choices;
	const char *host;
	uint16_t port;
};

/* Ends with one that has no name. */
extern const struct setting settings_table[];
extern const char *const section_names[];

extern const struct setting_type number_type, size_type, switch_type, choice_type, endpoint_type,
	text_type, socket_type, programs_type, export_clients_type, route_clients_type;

/* Returns NULL, with the likely key in @problem. */
const struct setting *setting_find(enum section section, const char *name, struct problem *problem);
/* @object is the structure that the setting's section fills. */
bool setting_parse(const struct setting *setting, void *object, const char *text,
		   struct problem *problem);
void setting_print(const struct setting *setting, const void *object, FILE *out);

/* setting_parse(), for a setting that the operator gave at @place. */
bool config_set(struct config *config, const struct setting *setting, void *object,
		const char *text, const char *place, struct problem *problem);
/* What these return is valid until the next of its kind is added. */
struct export_config *config_add_export(struct config *config, const char *path,
					struct problem *problem);
struct route_config *config_add_route(struct config *config, const char *name,
				      struct problem *problem);
/* Once the last export or route has all its settings. */
bool config_finish(struct config *config, enum section section, struct problem *problem);

/* @path, then the *.conf files in the folder of that name plus ".d". */
bool config_read_files(struct config *config, const char *path, struct problem *problem);
bool config_apply_flags(struct config *config, const struct command_line *line,
			struct problem *problem);
