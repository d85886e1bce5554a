/*
 * Hands signals to the main loop. A thread of its own waits for them, so that SIGTERM ends the
 * process in bounded time whatever the others are stuck in, at start-up and at shutdown too.
 */
#include "daemon/daemon.h"

#include "xprt/base/clock.h"
#include "xprt/base/log.h"
#include "xprt/base/thread.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_t waiter;
static bool waiting;
static atomic_bool finished;
static struct task reload_task;
static atomic_bool reload_posted;

static sigset_t handled_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	return set;
}

void signals_prepare(void)
{
	sigset_t set;

	/* The calls that would raise these fail instead, with EPIPE and EFBIG. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static void reload(UNUSED struct task *task)
{
	reload_posted = false;
	reload_request();
}

static _Noreturn void give_up(void)
{
	struct pollfd log = { STDERR_FILENO, POLLOUT, 0 };

	/* A log that nobody reads may be what holds us up. */
	if (poll(&log, 1, 0) > 0)
		log_warning("exiting with work unfinished after %llu s; a file system may hang",
			    STOP_TIME / SECOND);
	_exit(EXIT_SUCCESS);
}

static void *wait_for_signals(void *arg)
{
	struct daemon *daemon = arg;
	sigset_t set = handled_signals();
	int number = 0;

	while (!sigwait(&set, &number) && number == SIGHUP)
		if (!atomic_exchange(&reload_posted, true))
			loop_post(daemon->loop, &reload_task);
	loop_stop(daemon->loop);

	for (uint64_t now = clock_now(), end = now + STOP_TIME; !finished; now = clock_now()) {
		if (now >= end)
			give_up();
		sigtimedwait(&set, NULL,
			     &(struct timespec){ (time_t)((end - now) / SECOND),
						 (long)((end - now) % SECOND) });
	}
	return NULL;
}

static bool start(struct daemon *daemon)
{
	sigset_t set = handled_signals();

	task_init(&reload_task, reload);
	pthread_sigmask(SIG_BLOCK, &set, NULL);

	int rc = thread_start(&waiter, "signals", wait_for_signals, daemon);

	waiting = !rc;
	if (rc)
		log_error("cannot start a thread: %s", strerror(-rc));
	return waiting;
}

static void stop(UNUSED struct daemon *daemon)
{
	if (!waiting)
		return;
	finished = true;
	/* NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread,cert-pos44-c): it is waited for. */
	pthread_kill(waiter, SIGTERM);
	pthread_join(waiter, NULL);
}

const struct module signals_module = { start, stop };
