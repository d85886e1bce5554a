#include "daemon/nfs/locks/waiters.h"

#include "daemon/nfs/locks/grants.h"
#include "xprt/base/log.h"

#include <errno.h>

/* Nothing reports a local program's unlock, short of a thread asleep for each waiter. */
#define FIRST_POLL MILLISECOND
#define LAST_POLL (200 * MILLISECOND)
/* As far as the kernel follows a chain of waiters. */
#define DEADLOCK_DEPTH 10

/*
 * A client would take a callback that is on its way for the grant of its next request for the same
 * bytes. So the @operation that ends the waiter is not answered until the callback is.
 */
void waiter_drop(struct waiter *waiter, struct operation *operation)
{
	struct holder *holder = waiter->holder;

	list_remove(&waiter->file_link);
	list_remove(&waiter->owner_link);
	list_remove(&waiter->grant_link);
	list_remove(&waiter->turn.link);
	timer_stop(&waiter->retry);
	if (list_empty(&holder->file->waiters))
		timer_stop(&holder->file->poll);
	holder->owner->id.host->used.waiters--;
	holder->locks->used.waiters--;
	free(waiter->undo);
	if (waiter->calling && !remote_withdraw(&waiter->call)) {
		waiter->state = DROPPED;
		waiter->dropped_by = operation;
		if (operation)
			operation_delay(operation);
	} else {
		free(waiter);
	}
	holder_put(holder);
}

static void poll_later(struct lock_file *file)
{
	if (timer_running(&file->poll))
		return;
	timer_start(&file->poll, file->poll_delay);
	file->poll_delay = MIN(2 * file->poll_delay, LAST_POLL);
}

static void poll_expired(struct timer *poll)
{
	waiters_wake(container_of(poll, struct lock_file, poll));
}

static void attempted(struct change *change)
{
	struct waiter *waiter = container_of(change, struct waiter, change);
	struct holder *holder = waiter->holder;
	struct ranges before = { .items = waiter->undo, .count = waiter->undo_count };

	turn_end(holder->file);
	if (change->error) {
		free(waiter->undo);
		waiter->undo = NULL;
		poll_later(holder->file);
		return;
	}
	/* To give back an earlier grant would now take bytes from this one. */
	list_for_each(other, &holder->owner->waiters, struct waiter, owner_link)
		if (other != waiter && other->holder == holder &&
		    range_overlaps(&other->range, &waiter->range))
			other->undo_count = 0;
	holder->file->poll_delay = FIRST_POLL;
	grant_start(waiter);
	/* A shared lock may have taken the place of an exclusive one. */
	if (waiter->range.type == F_RDLCK && ranges_conflict(&before, &waiter->range))
		waiters_wake(holder->file);
}

static struct holder *blocker_of(const struct holder *holder, const struct range *range)
{
	struct holder *other = NULL;

	holder_conflict(holder, range, &other);
	return other;
}

static void attempt(struct turn *turn)
{
	struct waiter *waiter = container_of(turn, struct waiter, turn);
	struct holder *holder = waiter->holder;

	if (holder->outdated || blocker_of(holder, &waiter->range)) {
		turn_end(holder->file);
		return;
	}
	waiter->change = (struct change){ .holder = holder,
					  .steps = &waiter->range,
					  .count = 1,
					  .done = attempted,
					  .error = -ENOMEM };
	waiter->undo = ranges_snapshot(&holder->ranges, &waiter->range, &waiter->undo_count);
	if (waiter->undo)
		change_start(&waiter->change);
	else
		attempted(&waiter->change);
}

/* They go ahead of new requests, oldest first. One with an undo is in the middle of an attempt. */
void waiters_wake(struct lock_file *file)
{
	for (struct list *link = file->waiters.prev; link != &file->waiters; link = link->prev) {
		struct waiter *waiter = container_of(link, struct waiter, file_link);

		if (waiter->state != WAITING || waiter->undo)
			continue;
		list_remove(&waiter->turn.link);
		if (!blocker_of(waiter->holder, &waiter->range))
			turn_queue_first(file, &waiter->turn);
	}
}

static bool would_deadlock(const struct holder *holder, const struct range *range)
{
	const struct holder *blocker = blocker_of(holder, range);

	for (unsigned int depth = 0; blocker && depth < DEADLOCK_DEPTH; depth++) {
		const struct waiter *next =
			list_first(&blocker->owner->waiters, struct waiter, owner_link);

		blocker = next && next->state == WAITING ? blocker_of(next->holder, &next->range)
							 : NULL;
		if (blocker && blocker->owner == holder->owner)
			return true;
	}
	return false;
}

/* An UNLOCK matches a request of either type. */
static bool matches(const struct waiter *waiter, const struct operation *operation)
{
	const struct range *range = &operation->range;

	return waiter->holder == operation->holder && waiter->range.first == range->first &&
	       waiter->range.last == range->last &&
	       (waiter->range.type == range->type || range->type == F_UNLCK);
}

static struct waiter *waiter_find(const struct operation *operation)
{
	list_for_each(waiter, &operation->holder->owner->waiters, struct waiter, owner_link)
		if (matches(waiter, operation))
			return waiter;
	return NULL;
}

static struct waiter *waiter_create(const struct operation *lock)
{
	struct waiter *waiter = calloc(1, sizeof(*waiter) + lock->args.lock.oh.len);

	if (!waiter || !grant_init(waiter, lock)) {
		free(waiter);
		return NULL;
	}
	waiter->holder = holder_hold(lock->holder);
	waiter->range = lock->range;
	waiter->turn.begin = attempt;
	list_init(&waiter->turn.link);
	return waiter;
}

enum nlm4_status waiter_add(const struct operation *lock)
{
	struct locks *locks = lock->locks;
	struct holder *holder = lock->holder;
	struct lock_file *file = holder->file;

	/* Clients ask again from time to time. */
	if (waiter_find(lock))
		return NLM4_BLOCKED;
	if (would_deadlock(holder, &lock->range))
		return NLM4_DEADLCK;
	if (!locks_room(locks->used.waiters, lock->host->used.waiters, locks->limit.waiters)) {
		log_warning("%s is refused a lock: too many requests are waiting",
			    address_format_host(&lock->client).text);
		return NLM4_DENIED_NOLOCKS;
	}

	struct waiter *waiter = waiter_create(lock);

	if (!waiter)
		return NLM4_DENIED_NOLOCKS;
	if (list_empty(&file->waiters)) {
		timer_init(&file->poll, locks->loop, poll_expired);
		file->poll_delay = FIRST_POLL;
	}
	list_append(&file->waiters, &waiter->file_link);
	list_append(&holder->owner->waiters, &waiter->owner_link);
	lock->host->used.waiters++;
	locks->used.waiters++;
	if (!blocker_of(holder, &waiter->range))
		poll_later(file);
	return NLM4_BLOCKED;
}

struct range *waiter_cancel(struct operation *cancel, unsigned int *count)
{
	struct waiter *waiter = waiter_find(cancel);

	if (!waiter)
		return NULL;

	struct range *undo = waiter->undo;

	*count = waiter->undo_count;
	waiter->undo = NULL;
	waiter_drop(waiter, cancel);
	return undo;
}

void waiters_supersede(struct operation *operation)
{
	list_for_each_safe(waiter, &operation->holder->owner->waiters, struct waiter, owner_link)
		if (matches(waiter, operation) ||
		    (waiter->holder == operation->holder && waiter->state != WAITING &&
		     range_overlaps(&waiter->range, &operation->range)))
			waiter_drop(waiter, operation);
}

void waiters_abandon(struct operation *operation)
{
	list_for_each_safe(waiter, &operation->holder->owner->waiters, struct waiter, owner_link)
		if (waiter->holder == operation->holder)
			waiter_drop(waiter, NULL);
}

void waiters_destroy(struct locks *locks)
{
	list_for_each(host, &locks->hosts, struct host, link) {
		list_for_each(holder, &host->holders, struct holder, host_link) {
			struct waiter *waiter;

			/* The reference keeps each holder for table_destroy(). */
			while ((waiter = list_pop(&holder->owner->waiters, struct waiter,
						  owner_link))) {
				holder_hold(waiter->holder);
				waiter_drop(waiter, NULL);
			}
		}
	}
}
