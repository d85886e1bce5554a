/* Fitting the memory that a device pins into RLIMIT_MEMLOCK. */
#pragma once

#include "xprt/xprt.h"

struct memlock_plan {
	unsigned int loops;
	unsigned int credits;
	size_t bulk_memory; /* for all the loops together */
	size_t limit;	    /* out: RLIMIT_MEMLOCK, or SIZE_MAX where none applies */
	size_t needed;	    /* out: the least that would do */
};

/*
 * Call once, before making loops for a provider that pins memory. Lowers @plan until it fits;
 * from then on, connections that the rest of the limit cannot hold are refused. Returns -ENOMEM
 * if even the least does not fit.
 */
int memlock_fit(struct memlock_plan *plan);

/* For the RDMA transport, from any thread: take and give back one connection's part. */
size_t memlock_connection_size(unsigned int receives, size_t inline_size);
bool memlock_reserve(size_t bytes);
void memlock_release(size_t bytes);
