/* rpcrdma status */
#include "daemon/cli/status.h"

#include "daemon/cli/command.h"
#include "xprt/base/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[J"

static const char *control;
static bool watch;
static uint64_t interval = SECOND;
static uint64_t count;

static const struct flag flags[] = {
	{ "control", "PATH", "the daemon's control socket", .text = &control },
	{ "watch", NULL, "report again and again, with rates", .on = &watch },
	{ "interval", "SECONDS", "time between reports (1)", .time = &interval,
	  .min = 10 * MILLISECOND, .max = 3600 * SECOND },
	{ "count", "N", "stop watching after N reports", .number = &count, .min = 1,
	  .max = UINT32_MAX },
	{ 0 },
};

static bool print(const struct status *status, const struct status *before)
{
	if (json_wanted) {
		status_print_json(status, before);
	} else {
		if (before)
			fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
		status_print_text(status, before);
	}
	return !fflush(stdout) && !ferror(stdout);
}

static int run(UNUSED char **operands)
{
	const struct timespec pause = { (time_t)(interval / SECOND), (long)(interval % SECOND) };
	struct status latest;
	bool ok = status_fetch(&latest, control);

	watch |= count > 0;
	if (ok && !watch)
		ok = print(&latest, NULL);
	for (uint64_t done = 0; ok && watch && (!count || done < count); done++) {
		struct status before = latest;

		nanosleep(&pause, NULL);
		ok = status_fetch(&latest, control) && print(&latest, &before);
		status_free(&before);
	}
	status_free(&latest);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
	.name = "status",
	.operands = "",
	.summary = "Show what the rpcrdmad on this host is doing",
	.examples = "  rpcrdma status\n"
		    "  rpcrdma status --watch\n"
		    "  rpcrdma status --json --control /run/rpcrdmad-gateway/control\n",
	.flags = { flags },
	.run = run,
};
