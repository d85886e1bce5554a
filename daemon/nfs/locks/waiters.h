/* Blocking requests: they wait for their lock, and take it when it comes free. */
#pragma once

#include "daemon/nfs/locks/operation.h"

enum waiter_state {
	WAITING,
	GRANTING,  /* it has the lock, and the client is being told */
	RETURNING, /* the client does not want it */
	DROPPED	   /* all but its callback is over */
};

struct waiter {
	enum waiter_state state;
	struct holder *holder;
	struct list file_link;
	struct list owner_link;
	struct list grant_link;
	struct range range;
	struct turn turn;
	struct change change;
	struct range *undo; /* the steps that give the lock back */
	unsigned int undo_count;

	/* For grants.c. */
	struct remote_call call;
	bool by_message;
	bool calling;
	unsigned int calls_sent;
	struct timer retry;
	struct operation *dropped_by;
	struct nlm4_testargs args;
	struct nlm4_res answer;
	uint64_t cookie;
	uint8_t oh[];
};

/* These four are called in the file's turn. */

/* For a LOCK that met a conflict. Returns NLM4_BLOCKED, NLM4_DEADLCK or NLM4_DENIED_NOLOCKS. */
enum nlm4_status waiter_add(const struct operation *lock);
/*
 * For a CANCEL. If the lock had been taken already, returns the steps that give it back, for
 * free().
 */
struct range *waiter_cancel(struct operation *cancel, unsigned int *count);
/* For a LOCK or UNLOCK that takes effect: drops its holder's waiters that it makes pointless. */
void waiters_supersede(struct operation *operation);
/* Drops all of the holder's. */
void waiters_abandon(struct operation *operation);

/* Some of the file's bytes may have come free. */
void waiters_wake(struct lock_file *file);

/* Not during a turn of its own. @operation, which may be NULL, is the cause. */
void waiter_drop(struct waiter *waiter, struct operation *operation);

/* When nothing is under way any more. */
void waiters_destroy(struct locks *locks);
