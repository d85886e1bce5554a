#include "daemon/nfs/locks/grants.h"

#include "xprt/base/log.h"

#include <sys/random.h>

#define CALLBACK_TIMEOUT (5 * SECOND)
#define CALLBACK_RETRY (10 * SECOND)

static void returned(struct change *change)
{
	struct waiter *waiter = container_of(change, struct waiter, change);

	waiters_wake(waiter->holder->file);
	turn_end(waiter->holder->file);
	waiter_drop(waiter, NULL);
}

static void give_back(struct turn *turn)
{
	struct waiter *waiter = container_of(turn, struct waiter, turn);

	waiter->change = (struct change){ .holder = waiter->holder,
					  .steps = waiter->undo,
					  .count = waiter->undo_count,
					  .done = returned };
	change_start(&waiter->change);
}

static void hear_answer(struct waiter *waiter, enum nlm4_status status)
{
	/*
	 * If it accepted an earlier call whose answer was lost, it has the lock and denies
	 * this one.
	 */
	if (status == NLM4_GRANTED || waiter->calls_sent > 1) {
		waiter_drop(waiter, NULL);
		return;
	}
	waiter->state = RETURNING;
	timer_stop(&waiter->retry);
	list_remove(&waiter->grant_link);
	waiter->turn.begin = give_back;
	turn_queue(waiter->holder->file, &waiter->turn);
}

static void called_back(struct remote_call *call, int error)
{
	struct waiter *waiter = container_of(call, struct waiter, call);

	waiter->calling = false;
	waiter->calls_sent -= !call->sent;
	if (waiter->state == DROPPED) {
		if (waiter->dropped_by)
			operation_resume(waiter->dropped_by);
		free(waiter);
	} else if (waiter->state == GRANTING && !error && !waiter->by_message) {
		hear_answer(waiter, waiter->answer.status);
	} else if (waiter->state == GRANTING) {
		if (error && !(waiter->by_message && call->sent))
			log_warning(
				"cannot tell %s that it has the lock that it waits for: %s; let "
				"our calls through to its rpcbind and lock manager, or it finds "
				"out only by asking again",
				address_format_host(&waiter->holder->owner->id.host->client).text,
				strerror(-error));
		timer_start(&waiter->retry, CALLBACK_RETRY);
	}
}

static void call_back(struct timer *retry)
{
	struct waiter *waiter = container_of(retry, struct waiter, retry);
	struct remote_program manager =
		host_program(waiter->holder->owner->id.host, NLM_PROGRAM, NLM_VERSION);

	waiter->call = (struct remote_call){
		.procedure = waiter->by_message ? NLM4_GRANT_MSG : NLM4_GRANT,
		.encode = XDR_PROC(xdr_nlm4_testargs),
		.args = &waiter->args,
		.decode = waiter->by_message ? NULL : XDR_PROC(xdr_nlm4_res),
		.result = &waiter->answer,
		.timeout = CALLBACK_TIMEOUT,
		.done = called_back,
	};
	waiter->calling = !remote_call(waiter->holder->locks, &manager, &waiter->call);
	waiter->calls_sent += waiter->calling;
	if (!waiter->calling)
		timer_start(retry, CALLBACK_RETRY);
}

void grant_answered(struct locks *locks, const union address *client, const struct nlm4_res *answer)
{
	list_for_each(waiter, &locks->grants, struct waiter, grant_link) {
		if (answer->cookie.len == sizeof(waiter->cookie) &&
		    memcmp(answer->cookie.data, &waiter->cookie, sizeof(waiter->cookie)) == 0 &&
		    address_same_host(client, &waiter->holder->owner->id.host->client)) {
			hear_answer(waiter, answer->status);
			return;
		}
	}
}

/* The name and the handle are the holder's copies, which last as long as the call is unsent. */
bool grant_init(struct waiter *waiter, const struct operation *lock)
{
	const struct nlm4_lock *asked = &lock->args.lock;

	waiter->by_message = lock->by_message;
	waiter->args = (struct nlm4_testargs){
		.cookie = { (const uint8_t *)&waiter->cookie, sizeof(waiter->cookie) },
		.exclusive = lock->args.exclusive,
		.lock = *asked,
	};
	waiter->args.lock.caller_name = lock->holder->owner->id.name;
	waiter->args.lock.fh.data = lock->holder->file->handle;
	waiter->args.lock.oh.data = memcpy(waiter->oh, asked->oh.data, asked->oh.len);
	list_init(&waiter->grant_link);
	timer_init(&waiter->retry, lock->locks->loop, call_back);
	return getrandom(&waiter->cookie, sizeof(waiter->cookie), 0) > 0;
}

void grant_start(struct waiter *waiter)
{
	waiter->state = GRANTING;
	list_append(&waiter->holder->locks->grants, &waiter->grant_link);
	call_back(&waiter->retry);
}
