/* How each type of setting is read and written. */
#include "config/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#define AUTO "auto"
#define RPCBIND_PROGRAM 100000
#define MAX_SOCKET_PATH (sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1)

static bool has_auto(const struct setting *setting)
{
	return setting->initial && !strcmp(setting->initial, AUTO);
}

static bool parse_amount(const struct setting *setting, const char *text, void *field,
			 struct problem *problem)
{
	uint64_t *value = field;

	*value = 0;
	if (has_auto(setting) && same_word(text, AUTO))
		return true;
	if (setting->type == &number_type)
		return value_number(text, setting->min, setting->max, value, problem);
	if (!value_size(text, setting->min, setting->max, value, problem))
		return false;
	if (setting->step && *value % setting->step)
		return problem_set(problem, "'%s' is not a multiple of %" PRIu64, text,
				   setting->step);
	return true;
}

static void print_amount(const struct setting *setting, const void *field, FILE *out)
{
	uint64_t value = *(const uint64_t *)field;

	if (has_auto(setting) && !value)
		fputs(AUTO, out);
	else if (setting->type == &number_type)
		fprintf(out, "%" PRIu64, value);
	else
		print_size(value, out);
}

const struct setting_type number_type = { .parse = parse_amount, .print = print_amount };
const struct setting_type size_type = { .parse = parse_amount, .print = print_amount };

static bool parse_switch(UNUSED const struct setting *setting, const char *text, void *field,
			 struct problem *problem)
{
	return value_switch(text, field, problem);
}

static void print_switch(UNUSED const struct setting *setting, const void *field, FILE *out)
{
	fputs(*(const bool *)field ? "yes" : "no", out);
}

const struct setting_type switch_type = { .parse = parse_switch, .print = print_switch };

static bool parse_choice(const struct setting *setting, const char *text, void *field,
			 struct problem *problem)
{
	return value_choice(text, setting->choices, field, problem);
}

static void print_choice(const struct setting *setting, const void *field, FILE *out)
{
	fputs(setting->choices[*(const uint64_t *)field], out);
}

const struct setting_type choice_type = { .parse = parse_choice, .print = print_choice };

static bool parse_address(const struct setting *setting, const char *text, void *field,
			  struct problem *problem)
{
	return value_endpoint(text, setting->host, setting->port, field, problem);
}

static void print_address(UNUSED const struct setting *setting, const void *field, FILE *out)
{
	print_endpoint(field, out);
}

const struct setting_type endpoint_type = { .parse = parse_address, .print = print_address };

static bool parse_text(const struct setting *setting, const char *text, void *field,
		       struct problem *problem)
{
	char **value = field;

	free(*value);
	*value = NULL;
	if (has_auto(setting) && same_word(text, AUTO))
		return true;
	if (strlen(text) >= PATH_MAX)
		return problem_set(problem, "is longer than %d bytes", PATH_MAX - 1);
	*value = strdup(text);
	return *value || problem_set(problem, "out of memory");
}

static void print_text(UNUSED const struct setting *setting, const void *field, FILE *out)
{
	const char *value = *(char *const *)field;

	if (!value)
		fputs(AUTO, out);
	else
		fprintf(out, strpbrk(value, BLANKS "\\\"'#;") ? "\"%s\"" : "%s", value);
}

const struct setting_type text_type = { .parse = parse_text, .print = print_text };

static bool parse_socket(const struct setting *setting, const char *text, void *field,
			 struct problem *problem)
{
	if (strlen(text) > MAX_SOCKET_PATH)
		return problem_set(problem, "a socket's path has at most %zu bytes",
				   MAX_SOCKET_PATH);
	return parse_text(setting, same_word(text, "off") ? "off" : text, field, problem);
}

const struct setting_type socket_type = { .parse = parse_socket, .print = print_text };

static bool parse_program_number(const char *text, uint64_t *number, struct problem *problem)
{
	static const struct {
		const char *name;
		uint32_t number;
	} known[] = {
		{ "nfs", 100003 }, { "mount", 100005 },	   { "mountd", 100005 },
		{ "nlm", 100021 }, { "nlockmgr", 100021 }, { "nfs_acl", 100227 },
	};
	struct guess guess = { .word = text };

	if (*text >= '0' && *text <= '9')
		return value_number(text, 1, UINT32_MAX, number, problem);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		guess_offer(&guess, known[i].name);
		*number = known[i].number;
		if (same_word(text, known[i].name))
			return true;
	}
	return problem_unknown(problem, "program", &guess);
}

static bool add_program(struct route_config *route, char *text, struct problem *problem)
{
	uint64_t number;
	uint64_t version = ROUTE_ANY_VERSION;

	if (!parse_program_number(strsep(&text, ":"), &number, problem))
		return false;
	if (text && !value_number(text, 0, ROUTE_ANY_VERSION - 1, &version, problem))
		return problem_locate(problem, "version");
	if (number == RPCBIND_PROGRAM)
		return problem_set(problem, "rpcbind's own program is never forwarded");
	if (route->program_count == ROUTE_MAX_PROGRAMS)
		return problem_set(problem, "a route has at most %d programs", ROUTE_MAX_PROGRAMS);
	route->programs[route->program_count++] =
		(struct route_program){ (uint32_t)number, (uint32_t)version };
	return true;
}

static bool parse_programs(UNUSED const struct setting *setting, const char *text, void *field,
			   struct problem *problem)
{
	char *copy = strdup(text);
	char *rest = copy;
	bool ok = copy || problem_set(problem, "out of memory");
	bool any = false;

	while (ok && rest) {
		char *word = strsep(&rest, BLANKS ",");

		any |= *word != '\0';
		ok = !*word || add_program(field, word, problem);
	}
	free(copy);
	return ok && (any || problem_set(problem, "needs a value"));
}

static void print_programs(const struct setting *setting, const void *field, FILE *out)
{
	const struct route_config *route = field;

	for (unsigned int i = 0; i < route->program_count; i++) {
		fprintf(out, "%s = %u", setting->name, route->programs[i].number);
		if (route->programs[i].version != ROUTE_ANY_VERSION)
			fprintf(out, ":%u", route->programs[i].version);
		fputc('\n', out);
	}
}

const struct setting_type programs_type = { parse_programs, print_programs, true };

static bool parse_export_clients(UNUSED const struct setting *setting, const char *text,
				 void *field, struct problem *problem)
{
	return client_rules_parse(field, text, problem);
}

static bool parse_route_clients(UNUSED const struct setting *setting, const char *text, void *field,
				struct problem *problem)
{
	struct client_rules *rules = field;
	unsigned int first = rules->count;
	char *unrestricted;

	if (asprintf(&unrestricted, "-rw,no_root_squash %s", text) < 0)
		return problem_set(problem, "out of memory");

	bool ok = client_rules_parse(rules, unrestricted, problem);

	free(unrestricted);
	for (unsigned int i = first; ok && i < rules->count; i++) {
		const struct client_rule *rule = &rules->rules[i];

		if (!rule->writable || rule->root_squash || rule->all_squash ||
		    rule->anon_uid != CLIENT_NOBODY || rule->anon_gid != CLIENT_NOBODY)
			return problem_set(problem,
					   "a route passes calls on unchanged; set ro, squashing "
					   "and anonymous ids for %s at the upstream",
					   rule->text);
	}
	return ok;
}

static void print_clients(const struct setting *setting, const void *field, FILE *out)
{
	const struct client_rules *rules = field;

	for (unsigned int i = 0; i < rules->count; i++) {
		fprintf(out, "%s = ", setting->name);
		if (setting->section == SECTION_ROUTE)
			client_rule_print_admission(&rules->rules[i], out);
		else
			client_rule_print(&rules->rules[i], out);
		fputc('\n', out);
	}
}

const struct setting_type export_clients_type = { parse_export_clients, print_clients, true };
const struct setting_type route_clients_type = { parse_route_clients, print_clients, true };
