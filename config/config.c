#include "config/settings.h"

#include <stdlib.h>
#include <string.h>

struct config *config_create(void)
{
	struct config *config = calloc(1, sizeof(*config));
	struct problem problem;

	for (const struct setting *setting = settings_table; config && setting->name; setting++) {
		if (setting->initial &&
		    !setting_parse(setting, &config->settings, setting->initial, &problem)) {
			config_free(config);
			return NULL;
		}
	}
	return config;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (unsigned int i = 0; i < config->export_count; i++) {
		free(config->exports[i].path);
		client_rules_free(&config->exports[i].clients);
	}
	for (unsigned int i = 0; i < config->route_count; i++) {
		free(config->routes[i].name);
		free(config->routes[i].upstream);
		client_rules_free(&config->routes[i].clients);
	}
	for (size_t i = 0; i < ARRAY_SIZE(config->origins); i++)
		free(config->origins[i].place);
	free(config->exports);
	free(config->routes);
	free(config->settings.state_dir);
	free(config->settings.control);
	free(config);
}

/* Drops "." and spare slashes, in place. Only the file system knows where ".." leads. */
static bool tidy_path(char *path, struct problem *problem)
{
	char *end = path;

	if (*path != '/')
		return problem_set(problem, "an export's path must start with '/'");
	for (const char *name = path; *(name += strspn(name, "/"));) {
		size_t len = strcspn(name, "/");

		if (len == 2 && !strncmp(name, "..", len))
			return problem_set(problem, "an export's path may not hold '..'");
		if (len > 1 || *name != '.') {
			*end++ = '/';
			end = (char *)memmove(end, name, len) + len;
		}
		name += len;
	}
	end[end == path] = '\0';
	return true;
}

static bool check_export(const struct config *config, char *path, struct problem *problem)
{
	if (!tidy_path(path, problem))
		return false;
	if (strlen(path) > CONFIG_MAX_EXPORT_PATH)
		return problem_set(problem, "MOUNT cannot carry a path of more than %d bytes",
				   CONFIG_MAX_EXPORT_PATH);
	for (unsigned int i = 0; i + 1 < config->export_count; i++)
		if (!strcmp(config->exports[i].path, path))
			return problem_set(
				problem,
				"%s is exported already; give all its clients in one place", path);

	const char *fault = config->check_directory ? config->check_directory(path) : NULL;

	if (fault)
		return problem_set(problem, CANNOT_EXPORT, path, fault);
	return true;
}

/* Adds a zeroed element, and returns the array or NULL. */
static void *grow(void *array, unsigned int count, size_t size, struct problem *problem)
{
	char *grown = reallocarray(array, count + 1, size);

	if (grown)
		memset(grown + count * size, 0, size);
	else
		problem_set(problem, "out of memory");
	return grown;
}

struct export_config *config_add_export(struct config *config, const char *path,
					struct problem *problem)
{
	struct export_config *export = NULL;

	if (config->export_count == CONFIG_MAX_EXPORTS)
		problem_set(problem, "more than %d exports", CONFIG_MAX_EXPORTS);
	else
		export = grow(config->exports, config->export_count, sizeof(*export), problem);
	if (!export)
		return NULL;
	config->exports = export;
	export += config->export_count++;
	export->path = strdup(path);
	if (!export->path)
		problem_set(problem, "out of memory");
	return export->path && check_export(config, export->path, problem) ? export : NULL;
}

static bool check_route_name(const struct config *config, const char *name, struct problem *problem)
{
	if (config->route_count == CONFIG_MAX_ROUTES)
		return problem_set(problem, "more than %d routes", CONFIG_MAX_ROUTES);
	if (!*name || strlen(name) > NAME_MAX)
		return problem_set(problem,
				   "a route needs a name of 1 to %d bytes, as in [route nas]",
				   NAME_MAX);
	for (unsigned int i = 0; i < config->route_count; i++)
		if (!strcmp(config->routes[i].name, name))
			return problem_set(problem, "there is a route named '%s' already", name);
	return true;
}

struct route_config *config_add_route(struct config *config, const char *name,
				      struct problem *problem)
{
	struct route_config *route = NULL;

	if (check_route_name(config, name, problem))
		route = grow(config->routes, config->route_count, sizeof(*route), problem);
	if (!route)
		return NULL;
	config->routes = route;
	route += config->route_count++;
	route->name = strdup(name);
	if (!route->name)
		problem_set(problem, "out of memory");
	return route->name ? route : NULL;
}

static bool routes_collide(const struct route_config *a, const struct route_config *b)
{
	for (unsigned int i = 0; i < a->program_count; i++)
		for (unsigned int k = 0; k < b->program_count; k++)
			if (!memcmp(&a->programs[i], &b->programs[k], sizeof(a->programs[i])))
				return true;
	return !a->program_count && !b->program_count;
}

static bool finish_route(struct config *config, struct route_config *route, struct problem *problem)
{
	if (!route->upstream)
		return problem_set(problem, "route '%s' needs an upstream", route->name);

	const char *fault = config->check_upstream ? config->check_upstream(route) : NULL;

	if (fault)
		return problem_set(problem, "upstream '%.200s': %s", route->upstream, fault);
	for (const struct route_config *other = config->routes; other < route; other++)
		if (routes_collide(route, other))
			return problem_set(problem,
					   "routes '%s' and '%s' forward the same program; tell "
					   "them apart with 'programs'",
					   other->name, route->name);
	return route->clients.count ||
	       setting_parse(setting_find(SECTION_ROUTE, "clients", problem), route,
			     CLIENT_THIS_HOST, problem);
}

bool config_finish(struct config *config, enum section section, struct problem *problem)
{
	if (section == SECTION_ROUTE)
		return finish_route(config, &config->routes[config->route_count - 1], problem);
	if (section != SECTION_EXPORT)
		return true;

	struct client_rules *clients = &config->exports[config->export_count - 1].clients;

	return clients->count || client_rules_parse(clients, CLIENT_THIS_HOST, problem);
}

/* Blames the later of two settings that contradict each other. */
static bool contradiction(const struct config *config, const char *a, const char *b,
			  const char *why, struct problem *problem)
{
	const struct origin *first =
		&config->origins[setting_find(SECTION_DAEMON, a, problem) - settings_table];
	const struct origin *second =
		&config->origins[setting_find(SECTION_DAEMON, b, problem) - settings_table];
	const struct origin *later = first->order > second->order ? first : second;

	return problem_set(problem, "%s: %s", later->place, why);
}

static bool check_settings(const struct config *config, struct problem *problem)
{
	const struct settings *settings = &config->settings;

	if (!settings->rdma.any.sa_family && !settings->tcp.any.sa_family)
		return contradiction(config, "rdma", "tcp",
				     "rdma and tcp are both off, so no client could connect",
				     problem);
	if (settings->rpcbind_rdma && !settings->rpcbind)
		return contradiction(config, "rpcbind", "rpcbind-rdma",
				     "rpcbind-rdma is on, but rpcbind is off", problem);
	if (settings->bulk_memory &&
	    settings->bulk_memory < settings->threads * CONFIG_MIN_THREAD_MEMORY)
		return contradiction(config, "threads", "bulk-memory",
				     "bulk-memory must be at least 8M for each of the threads",
				     problem);
	return true;
}

bool config_set(struct config *config, const struct setting *setting, void *object,
		const char *text, const char *place, struct problem *problem)
{
	struct origin *origin = &config->origins[setting - settings_table];

	free(origin->place);
	*origin = (struct origin){ strdup(place), ++config->settings_given };
	if (!origin->place)
		return problem_set(problem, "out of memory");
	return setting_parse(setting, object, text, problem);
}

bool config_load(struct config *config, const struct command_line *line, struct problem *problem)
{
	return (!line->file || config_read_files(config, line->file, problem)) &&
	       config_apply_flags(config, line, problem) && check_settings(config, problem);
}
