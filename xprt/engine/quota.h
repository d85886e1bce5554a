/*
 * One connection's share of a loop's bulk memory.
 *
 * Calls and replies draw on separate halves, so a call that holds a buffer can always get one for
 * its reply. So that stalled peers leave room for others, half of each is kept for quotas that hold
 * nothing, and a quota may hold no more than is left of the rest.
 */
#pragma once

#include "xprt/engine/buffer.h"

#define QUOTA_MAX_BYTES (32 * MIB)
/* Smaller buffers are not bulk: credits bound their number, and they never wait for a quota. */
#define QUOTA_FREE_SIZE (9 * KIB)

enum quota_kind {
	QUOTA_CALLS,
	QUOTA_REPLIES,
	QUOTA_KINDS
};

struct buf_waiter {
	/* Takes the reference to @buf, which is NULL if the quota closed or memory ran out. */
	void (*granted)(struct buf_waiter *waiter, struct buf *buf);

	/* Private. */
	struct task task;
	uint32_t size;
};

struct quota *quota_create(struct loop *loop, enum quota_kind kind);
/* Refuses its waiters, from inside this call. Its buffers stay valid. */
void quota_close(struct quota *quota);

/* A buffer if one can be had without waiting or overtaking, else NULL. */
struct buf *quota_try(struct quota *quota, size_t size);
/* Likewise, an empty page buffer for up to 1 MiB. */
struct buf *quota_try_pages(struct quota *quota, size_t size);
/* Stops counting @buf, which may be NULL, against its quota. */
void quota_disown(struct buf *buf);
/* After quota_try() failed: granted() is called later, in order, exactly once. */
void quota_wait(struct quota *quota, size_t size, struct buf_waiter *waiter);

/* Memory that is counted against a quota before it is taken. Empty without a quota. */
struct quota_claim {
	struct quota *quota;
	uint32_t size;
};

/* What is counted for @buf, which is no page buffer, stays counted when that has been put. */
struct quota_claim quota_keep_claim(struct buf *buf);
/* Empties @claim. Unless @buf is NULL it is counted instead, and is no larger. */
void quota_settle_claim(struct quota_claim *claim, struct buf *buf);
