/* rpcrdmad: starts its modules in order, serves, and stops them in the reverse order. */
#include "daemon/daemon.h"

#include "xprt/base/clock.h"
#include "xprt/base/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#define EXIT_USAGE 2

static const struct module *const modules[] = {
	&signals_module, &resources_module, &addresses_module, &threads_module, &listeners_module,
	&metrics_module, &control_module,   &services_module,  &reload_module,	&watchdog_module,
};

static void serve(struct daemon *daemon)
{
	log_info("ready");
	sd_notify(0, "READY=1");
	loop_run(daemon->loop);

	daemon->stopping = true;
	log_info("stopping");
	sd_notify(0, "STOPPING=1");
	listeners_close();
	services_unregister();
	threads_drain(daemon);
}

static int run(const struct command_line *line, const struct config *config)
{
	struct daemon daemon = { .command_line = line,
				 .config = config,
				 .loop = loop_create(NULL),
				 .started = clock_now() };
	size_t started = 0;
	bool ok = true;

	if (!daemon.loop) {
		log_error("cannot make an event loop: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	logging_configure(&config->settings);
	while (ok && started < ARRAY_SIZE(modules))
		ok = modules[started++]->start(&daemon);
	if (ok)
		serve(&daemon);
	while (started--)
		if (modules[started]->stop)
			modules[started]->stop(&daemon);
	loop_destroy(daemon.loop);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int act(const struct command_line *line)
{
	if (line->action == CONFIG_HELP) {
		command_line_help(stdout);
		return EXIT_SUCCESS;
	}
	if (line->action == CONFIG_VERSION) {
		puts("rpcrdmad " RPCRDMA_VERSION);
		return EXIT_SUCCESS;
	}

	struct config *config = load_config(line, true);
	int status = config ? EXIT_SUCCESS : EXIT_USAGE;

	if (config && line->action == CONFIG_CHECK)
		status = print_config(config) ? EXIT_SUCCESS : EXIT_FAILURE;
	else if (config)
		status = run(line, config);
	config_free(config);
	return status;
}

int main(int argc, char **argv)
{
	struct command_line line;
	struct problem problem;
	int status = EXIT_USAGE;

	signals_prepare();
	logging_start();
	if (command_line_parse(&line, argc, argv, &problem))
		status = act(&line);
	else
		log_error("%s", problem.text);
	command_line_free(&line);
	if (fflush(stdout) || ferror(stdout)) {
		log_error("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
