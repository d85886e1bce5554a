/* A configuration as text. */
#include "config/settings.h"

#include <string.h>

static void print_section(enum section section, const char *name, const void *object, FILE *out)
{
	fprintf(out, name ? "\n[%s \"%s\"]\n" : "[%s]\n", section_names[section], name);
	for (const struct setting *setting = settings_table; setting->name; setting++) {
		if (setting->section != section)
			continue;
		if (!setting->type->accumulates)
			fprintf(out, "%s = ", setting->name);
		setting_print(setting, object, out);
		if (!setting->type->accumulates)
			fputc('\n', out);
	}
}

void config_print(const struct config *config, FILE *out)
{
	print_section(SECTION_DAEMON, NULL, &config->settings, out);
	for (unsigned int i = 0; i < config->export_count; i++)
		print_section(SECTION_EXPORT, config->exports[i].path, &config->exports[i], out);
	for (unsigned int i = 0; i < config->route_count; i++)
		print_section(SECTION_ROUTE, config->routes[i].name, &config->routes[i], out);
}

struct value_text {
	char text[PATH_MAX + sizeof("\"\"")];
};

static struct value_text format(const struct setting *setting, const struct config *config)
{
	struct value_text value = { "" };
	FILE *out = fmemopen(value.text, sizeof(value.text), "w");

	if (out) {
		setting_print(setting, &config->settings, out);
		fclose(out);
	}
	return value;
}

void config_needs_restart(const struct config *running, const struct config *wanted,
			  void (*visit)(const char *name))
{
	for (const struct setting *setting = settings_table; setting->name; setting++)
		if (setting->section == SECTION_DAEMON && !setting->reloads &&
		    strcmp(format(setting, running).text, format(setting, wanted).text) != 0)
			visit(setting->name);
}
