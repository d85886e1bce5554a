/* A call in flight on RDMA, and the memory that it has opened to the peer. */
#pragma once

#include "xprt/rdma/rdma.h"

/* A Long Call has a segment for each span and for each direct span's padding. */
#define MAX_READ_ENTRIES (MESSAGE_MAX_SPANS + MESSAGE_MAX_DIRECT)

struct rdma_slot {
	struct slot slot;
	unsigned int sinks; /* the first exposures */
	bool has_reply;	    /* the next; then come the Read list's */
	unsigned int count;
	unsigned int invalidating;
	struct quota_claim claim; /* for the exposure that has no memory yet, if there is one */
	struct exposure exposures[MESSAGE_MAX_DIRECT + 1 + MAX_READ_ENTRIES];
};

static inline struct rdma_slot *rdma_slot_of(const struct slot *slot)
{
	return container_of(slot, struct rdma_slot, slot);
}
