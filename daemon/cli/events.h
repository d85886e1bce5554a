/* The program's one event loop, which runs on the main thread whenever a command waits. */
#pragma once

#include "xprt/engine/loop.h"

/* NULL until events_start(). */
extern struct loop *main_loop;
/* Set by the first SIGINT, SIGTERM or SIGHUP after events_catch_signals(). The second kills. */
extern bool interrupted;

/* @bulk_memory is as in struct loop_options. Only the first call does anything. */
bool events_start(size_t bulk_memory);
/* For commands that have something to clean up or to report. */
void events_catch_signals(void);
void events_stop(void);

/* Waits for something to happen, and handles it. */
static inline void events_wait(void)
{
	loop_run_once(main_loop, true);
}

/* Returns early if interrupted. */
void events_sleep(uint64_t time);
