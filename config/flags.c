/* The command line. */
#include "config/settings.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define HELP_COLUMN 32
#define FIRST_CODE (UCHAR_MAX + 1)

/* The flags that are not settings. Those of settings_table are numbered after them. */
enum {
	FLAG_ALLOW,
	FLAG_RW,
	FLAG_NO_ROOT_SQUASH,
	FLAG_INSECURE,
	FLAG_CONFIG,
	FLAG_CHECK,
	FLAG_HELP,
	FLAG_VERSION,
	FLAG_SETTINGS
};

static const struct setting own_flags[] = {
	[FLAG_ALLOW] = { "allow", .operand = "CIDR", .initial = CLIENT_THIS_HOST,
			 .help = "admit these clients; may be repeated" },
	[FLAG_RW] = { "rw", .help = "let them write to DIR" },
	[FLAG_NO_ROOT_SQUASH] = { "no-root-squash", .help = "let their root be root in DIR" },
	[FLAG_INSECURE] = { "insecure", .help = "admit TCP clients from unprivileged ports" },
	[FLAG_CONFIG] = { "config", .operand = "FILE", .help = "read FILE, then FILE.d/*.conf" },
	[FLAG_CHECK] = { "check", .help = "validate, print the settings in force, and exit" },
	[FLAG_HELP] = { "help", .help = "print this text" },
	[FLAG_VERSION] = { "version", .help = "print the version" },
};

struct given_flag {
	int id;
	const char *value;
};

static const struct setting *describe(int id)
{
	return id < FLAG_SETTINGS ? &own_flags[id] : &settings_table[id - FLAG_SETTINGS];
}

static const char *flag_name(const struct setting *setting)
{
	return setting->flag ? setting->flag : setting->name;
}

static void list_options(struct option *options)
{
	for (int id = 0; describe(id)->name; id++) {
		const struct setting *setting = describe(id);
		int bare = setting->type ? optional_argument : no_argument;

		if (setting->help)
			*options++ = (struct option){ flag_name(setting),
						      setting->operand ? required_argument : bare,
						      NULL, FIRST_CODE + id };
	}
}

static bool bad_flag(const struct option *options, int code, const char *text,
		     struct problem *problem)
{
	char name[64];
	struct guess guess = { .word = name };

	if (optopt >= FIRST_CODE)
		return problem_set(problem, "--%s %s value",
				   flag_name(describe(optopt - FIRST_CODE)),
				   code == ':' ? "needs a" : "takes no");
	if (optopt)
		return problem_set(problem, "unknown option -%c; see 'rpcrdmad --help'", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(text + 2, "="), text + 2);
	for (; options->name; options++)
		guess_offer(&guess, options->name);
	if (guess.best)
		return problem_set(problem, "unknown option --%s; did you mean --%s?", name,
				   guess.best);
	return problem_set(problem, "unknown option --%s; see 'rpcrdmad --help'", name);
}

static unsigned int times_given(const struct command_line *line, int id)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < line->flag_count; i++)
		count += line->flags[i].id == id;
	return count;
}

static bool forwards(const struct command_line *line)
{
	for (unsigned int i = 0; i < line->flag_count; i++)
		if (describe(line->flags[i].id)->section == SECTION_ROUTE)
			return true;
	return false;
}

static bool interpret(struct command_line *line, struct problem *problem)
{
	bool serves = line->directory_count || forwards(line);

	line->file = serves ? NULL : CONFIG_DEFAULT_FILE;
	if (times_given(line, FLAG_HELP) || times_given(line, FLAG_VERSION)) {
		line->action = times_given(line, FLAG_HELP) ? CONFIG_HELP : CONFIG_VERSION;
		return true;
	}
	for (unsigned int i = 0; i < line->flag_count; i++) {
		int id = line->flags[i].id;
		const struct setting *setting = describe(id);

		if (id < FLAG_CONFIG && !serves)
			return problem_set(problem, "--%s needs a DIR or --forward to apply to",
					   setting->name);
		/* A second one would silently replace the first. */
		if ((id == FLAG_CONFIG || setting->flag) && times_given(line, id) > 1)
			return problem_set(problem, "--%s may be given only once",
					   flag_name(setting));
		if (id == FLAG_CONFIG)
			line->file = line->flags[i].value;
		if (id == FLAG_CHECK)
			line->action = CONFIG_CHECK;
	}
	return true;
}

bool command_line_parse(struct command_line *line, int argc, char **argv, struct problem *problem)
{
	struct option options[FLAG_SETTINGS + CONFIG_MAX_SETTINGS] = { 0 };
	int code;

	*line = (struct command_line){ .flags = calloc((size_t)argc + 1, sizeof(*line->flags)) };
	if (!line->flags)
		return problem_set(problem, "out of memory");
	list_options(options);
	optind = 0;
	while ((code = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (code < FIRST_CODE)
			return bad_flag(options, code, argv[optind - 1], problem);
		line->flags[line->flag_count++] =
			(struct given_flag){ code - FIRST_CODE, optarg ? optarg : "yes" };
	}
	line->directories = argv + optind;
	line->directory_count = (unsigned int)(argc - optind);
	return interpret(line, problem);
}

void command_line_free(struct command_line *line)
{
	free(line->flags);
}

static bool allow(const struct command_line *line, enum section section, void *object,
		  const char *clients, struct problem *problem)
{
	char *text;

	if (!clients[strspn(clients, BLANKS)])
		return problem_set(problem, "--allow needs a value");
	if (asprintf(&text, "-%s,%s,%s %s", times_given(line, FLAG_RW) ? "rw" : "",
		     times_given(line, FLAG_NO_ROOT_SQUASH) ? "no_root_squash" : "",
		     times_given(line, FLAG_INSECURE) ? "insecure" : "", clients) < 0)
		return problem_set(problem, "out of memory");

	bool ok = setting_parse(setting_find(section, "clients", problem), object, text, problem);

	free(text);
	return ok || problem_locate(problem, "--allow");
}

/* Gives @object the flags that belong to its section. */
static bool fill(struct config *config, const struct command_line *line, enum section section,
		 void *object, struct problem *problem)
{
	bool has_clients = section != SECTION_DAEMON;

	if (!object)
		return false;
	for (unsigned int i = 0; i < line->flag_count; i++) {
		const struct given_flag *flag = &line->flags[i];
		const struct setting *setting = describe(flag->id);
		char place[64];

		snprintf(place, sizeof(place), "--%s", flag_name(setting));
		if (flag->id == FLAG_ALLOW && has_clients &&
		    !allow(line, section, object, flag->value, problem))
			return false;
		if (setting->type && setting->section == section &&
		    !config_set(config, setting, object, flag->value, place, problem))
			return problem_locate(problem, "%s", place);
	}
	if (has_clients && !times_given(line, FLAG_ALLOW) &&
	    !allow(line, section, object, CLIENT_THIS_HOST, problem))
		return false;
	return config_finish(config, section, problem) || problem_locate(problem, "--forward");
}

static struct export_config *add_directory(struct config *config, const char *path,
					   struct problem *problem)
{
	char resolved[PATH_MAX];

	if (*path == '/' && !strstr(path, "/.."))
		return config_add_export(config, path, problem);
	if (realpath(path, resolved))
		return config_add_export(config, resolved, problem);
	problem_set(problem, CANNOT_EXPORT, path, strerror(errno));
	return NULL;
}

bool config_apply_flags(struct config *config, const struct command_line *line,
			struct problem *problem)
{
	if (!fill(config, line, SECTION_DAEMON, &config->settings, problem))
		return false;
	for (unsigned int i = 0; i < line->directory_count; i++)
		if (!fill(config, line, SECTION_EXPORT,
			  add_directory(config, line->directories[i], problem), problem))
			return false;
	return !forwards(line) || fill(config, line, SECTION_ROUTE,
				       config_add_route(config, "forward", problem), problem);
}

static void print_flag(const struct setting *setting, FILE *out)
{
	int width = fprintf(out, "  --%s", flag_name(setting));

	if (setting->operand)
		width += fprintf(out, " %s", setting->operand);
	else if (setting->type)
		width += fprintf(out, "[=no]");
	fprintf(out, "%*s%s", MAX(HELP_COLUMN - width, 1), "", setting->help);
	if (setting->initial)
		fprintf(out, " (%s)", setting->initial);
	fputc('\n', out);
}

void command_line_help(FILE *out)
{
	fputs("Usage: rpcrdmad [OPTION]... DIR...\n"
	      "       rpcrdmad [OPTION]... --forward URL\n"
	      "       rpcrdmad [OPTION]... [--config FILE]\n"
	      "Serve directories, or another NFS server, over RDMA and TCP. With neither DIR nor\n"
	      "--forward, read " CONFIG_DEFAULT_FILE ".\n\nOptions, with their defaults:\n",
	      out);
	for (int id = 0; describe(id)->name; id++)
		if (describe(id)->help)
			print_flag(describe(id), out);
	fputs("\nExamples:\n"
	      "  rpcrdmad /srv/data\n"
	      "  rpcrdmad --rw --allow 192.0.2.0/24 /srv/data\n"
	      "  rpcrdmad --allow 192.0.2.0/24 --tcp off --forward tcp://127.0.0.1:2049\n",
	      out);
}
