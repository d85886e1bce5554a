#include "daemon/nfs/locks/recovery.h"

#include "daemon/nfs/locks/hosts.h"
#include "daemon/nfs/locks/record.h"
#include "xprt/base/log.h"

#include <errno.h>

#define NOTIFY_TIMEOUT (5 * SECOND)
#define FIRST_RETRY (100 * MILLISECOND)
#define LAST_RETRY (3 * SECOND)

/* One client to tell. It keeps the host on record until the grace period ends. */
struct notice {
	struct list link;
	struct host *host;
	struct address_text name;
	struct nsm_change args;
	struct remote_call call;
	bool calling;
	int error; /* 0 once it is delivered */
};

struct recovery {
	struct locks *locks;
	struct list notices;
	int state;
	uint64_t grace;
	struct timer end; /* starts again once we are reachable */
	struct timer retry;
	uint64_t retry_delay;
	/* A client that is told before it can find us gives up its locks, so we look first. */
	struct remote_call probe;
	bool probing;
	bool reachable;
};

static void notice_free(struct notice *notice)
{
	host_put(notice->host);
	free(notice);
}

static void notified(struct remote_call *call, int error)
{
	struct notice *notice = container_of(call, struct notice, call);

	notice->calling = false;
	notice->error = error;
	if (list_empty(&notice->link))
		notice_free(notice);
}

static void notify(struct recovery *recovery, struct notice *notice)
{
	struct remote_program statd = host_program(notice->host, NSM_PROGRAM, NSM_VERSION);

	notice->name = address_format_host(&notice->host->server);
	notice->args = (struct nsm_change){ text_bytes(notice->name.text), recovery->state };
	notice->call = (struct remote_call){ .procedure = NSM_NOTIFY,
					     .encode = XDR_PROC(xdr_nsm_change),
					     .args = &notice->args,
					     .timeout = NOTIFY_TIMEOUT,
					     .done = notified };
	notice->calling = !remote_call(recovery->locks, &statd, &notice->call);
}

static void probed(struct remote_call *call, int error)
{
	struct recovery *recovery = container_of(call, struct recovery, probe);

	recovery->probing = false;
	recovery->reachable = !error;
	if (recovery->locks->recovery != recovery) {
		free(recovery);
	} else if (!error) {
		timer_start(&recovery->end, recovery->grace);
		timer_start(&recovery->retry, 0);
	}
}

/* Calls ourselves as a client would. The hosts take turns, as an address of ours may have gone. */
static void probe(struct recovery *recovery)
{
	struct notice *notice = list_pop(&recovery->notices, struct notice, link);
	struct remote_program self = { .host = notice->host->server,
				       .number = NLM_PROGRAM,
				       .version = NLM_VERSION };

	list_append(&recovery->notices, &notice->link);
	recovery->probe = (struct remote_call){ .timeout = NOTIFY_TIMEOUT, .done = probed };
	recovery->probing = !remote_call(recovery->locks, &self, &recovery->probe);
}

static void retry(struct timer *timer)
{
	struct recovery *recovery = container_of(timer, struct recovery, retry);

	if (recovery->reachable) {
		list_for_each(notice, &recovery->notices, struct notice, link)
			if (notice->error && !notice->calling)
				notify(recovery, notice);
	} else if (!recovery->probing) {
		probe(recovery);
	}
	timer_start(timer, recovery->retry_delay);
	recovery->retry_delay = MIN(recovery->retry_delay * 3 / 2, LAST_RETRY);
}

void recovery_destroy(struct locks *locks)
{
	struct recovery *recovery = locks->recovery;
	struct notice *notice;

	if (!recovery)
		return;
	locks->recovery = NULL;
	timer_stop(&recovery->end);
	timer_stop(&recovery->retry);
	while ((notice = list_pop(&recovery->notices, struct notice, link)))
		if (!notice->calling || remote_withdraw(&notice->call))
			notice_free(notice);
	if (!recovery->probing)
		free(recovery);
}

static void end_grace(struct timer *timer)
{
	struct recovery *recovery = container_of(timer, struct recovery, end);

	list_for_each(notice, &recovery->notices, struct notice, link)
		if (notice->error)
			log_warning("%s could not be told of our restart (%s), and has lost any "
				    "locks that it held",
				    address_format_host(&notice->host->client).text,
				    recovery->reachable
					    ? "its rpc.statd does not answer"
					    : "rpcbind does not lead to our lock manager");
	log_info("the grace period for locks is over");
	recovery_destroy(recovery->locks);
}

static int add_notice(void *arg, const union address *client, const union address *server)
{
	struct recovery *recovery = arg;
	struct notice *notice = calloc(1, sizeof(*notice));

	if (notice)
		notice->host = host_get(recovery->locks, client, server, true);
	if (!notice || !notice->host) {
		free(notice);
		return -ENOMEM;
	}
	notice->host->recorded = true;
	notice->error = -ENOTCONN;
	list_append(&recovery->notices, &notice->link);
	return 0;
}

/* A client acts on a state that differs from the last that it heard. The clock needs no file. */
static int new_state(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);

	uint64_t ticks = ((uint64_t)now.tv_sec * SECOND + now.tv_nsec) / (10 * MILLISECOND);

	return (int)((ticks * 2 + 1) & INT32_MAX);
}

int recovery_start(struct locks *locks, uint64_t grace)
{
	struct recovery *recovery = malloc(sizeof(*recovery));

	if (!recovery)
		return -ENOMEM;
	*recovery = (struct recovery){
		.locks = locks, .state = new_state(), .grace = grace, .retry_delay = FIRST_RETRY
	};
	list_init(&recovery->notices);
	timer_init(&recovery->end, locks->loop, end_grace);
	timer_init(&recovery->retry, locks->loop, retry);
	locks->recovery = recovery;

	int error = record_each(locks->record, add_notice, recovery);

	if (error)
		return error;
	if (list_empty(&recovery->notices)) {
		recovery_destroy(locks);
		return 0;
	}
	log_info("clients may have held locks; they have %llu seconds to reclaim them, and new "
		 "locks wait",
		 grace / SECOND);
	timer_start(&recovery->end, grace);
	timer_start(&recovery->retry, 0);
	return 0;
}
