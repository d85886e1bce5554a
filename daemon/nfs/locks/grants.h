/* Tells a waiter's client that it has its lock, and gives the lock back if it is not wanted. */
#pragma once

#include "daemon/nfs/locks/waiters.h"

/* Before grant_start(): makes the callback's arguments from the request. False on failure. */
bool grant_init(struct waiter *waiter, const struct operation *lock);
/* Goes on until the client answers, or the waiter is dropped. */
void grant_start(struct waiter *waiter);
/* A GRANT_RES has come from @client. */
void grant_answered(struct locks *locks, const union address *client,
		    const struct nlm4_res *answer);
