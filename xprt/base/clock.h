#pragma once

#include "xprt/base/macros.h"

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timeval clock_timeval(uint64_t time)
{
	return (struct timeval){ (time_t)(time / SECOND),
				 (suseconds_t)(time % SECOND / MICROSECOND) };
}
