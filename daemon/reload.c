/* SIGHUP. The work is a worker's, since files and name servers can hang. */
#include "daemon/daemon.h"

#include "xprt/base/log.h"

#include <errno.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#define PATIENCE (10 * SECOND)

static struct {
	struct daemon *daemon;
	struct workqueue *queue;
	struct work work;
	struct timer overdue;
	struct config *applied; /* by the work; NULL if it failed */
	bool running;
	bool again;
} reload;

static void name_restart(const char *setting)
{
	log_warning("%s has changed, and takes effect only after a restart", setting);
}

static void apply(UNUSED struct work *work)
{
	struct config *config = load_config(reload.daemon->command_line, false);

	if (config && !services_apply(reload.daemon, config)) {
		config_free(config);
		config = NULL;
	}
	reload.applied = config;
}

static void applied(UNUSED struct work *work)
{
	struct daemon *daemon = reload.daemon;

	reload.running = false;
	timer_stop(&reload.overdue);
	if (reload.applied) {
		config_free(daemon->reloaded);
		daemon->reloaded = reload.applied;
		config_needs_restart(daemon->config, daemon->reloaded, name_restart);
		logging_configure(&daemon->reloaded->settings);
		log_info("reloaded");
	} else {
		log_error("the reload failed; the old settings stay in force");
	}
	if (!daemon->stopping)
		sd_notify(0, reload.applied ? "READY=1\nSTATUS="
					    : "READY=1\nSTATUS=The last reload failed");
	if (reload.again)
		reload_request();
}

static void overdue(UNUSED struct timer *timer)
{
	log_warning("the reload has waited %llu s for a file system or a name server; until it "
		    "ends, the old settings stay in force",
		    PATIENCE / SECOND);
	/* systemd would otherwise end a daemon that serves well. */
	sd_notify(0, "READY=1\nSTATUS=A reload is waiting");
}

void reload_request(void)
{
	if (!reload.queue || reload.daemon->stopping)
		return;
	reload.again = reload.running;
	if (reload.running)
		return;
	reload.running = true;
	sd_notify(0, "RELOADING=1");
	timer_start(&reload.overdue, PATIENCE);
	work_submit(reload.daemon->loop, reload.queue, &reload.work);
}

static bool start(struct daemon *daemon)
{
	reload.daemon = daemon;
	reload.work = (struct work){ .run = apply, .done = applied, .waits = true };
	timer_init(&reload.overdue, daemon->loop, overdue);
	reload.queue = workqueue_create("reload", 1);
	if (!reload.queue)
		log_error("cannot make a worker queue: %s", strerror(errno));
	return reload.queue;
}

static void stop(struct daemon *daemon)
{
	while (reload.running)
		loop_run_once(daemon->loop, true);
	if (reload.queue)
		workqueue_destroy(reload.queue);
	reload.queue = NULL;
	config_free(daemon->reloaded);
	daemon->reloaded = NULL;
}

const struct module reload_module = { start, stop };
