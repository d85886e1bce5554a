/*
 * A copy of what the event threads know. Each thread adds its own part in turn, so counting needs
 * no lock, and the main loop waits for none of them.
 */
#pragma once

#include "daemon/daemon.h"

struct survey {
	struct daemon *daemon;
	struct loop_stats stats; /* summed over the threads */
	struct rpc_tally *tallies;
	size_t tally_count;
	bool failed; /* for lack of memory */
	void *arg;

	/* Private. */
	struct task task;
	unsigned int next;
	void (*connection)(const struct xprt *xprt, void *arg);
	void (*done)(const struct survey *survey);
};

/*
 * Calls @connection, unless it is NULL, for each client on that client's thread, one at a time;
 * then @done on the main thread. Returns false if the daemon is stopping, or for lack of memory.
 */
bool survey_start(struct daemon *daemon, void (*connection)(const struct xprt *xprt, void *arg),
		  void (*done)(const struct survey *survey), void *arg);
/* For a daemon that is stopping: runs the main loop until none is under way. */
void surveys_finish(struct daemon *daemon);
