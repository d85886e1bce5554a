/*
 * Client hosts. Before one may take a lock, statd must watch it, so that we hear of its restart,
 * and it must be on record, so that it hears of ours. Both end when it has long had no lock.
 */
#pragma once

#include "daemon/nfs/locks/remotes.h"

struct host {
	/* With no ports. A client takes each of our addresses for a server of its own. */
	union address client;
	union address server;
	struct locks *locks;
	struct list link;
	struct list holders;
	struct lock_usage used;
	bool recorded;

	/* Private. */
	unsigned int refs;
	bool watched;
	bool changing;
	struct list arrivals;
	struct timer idle;
	struct work work;
	int record_error;
	struct remote_call call;
	struct address_text names[2];
	struct nsm_monargs args;
	struct nsm_monres result;
};

/* One call of a host's, which keeps its place among the others while the host is being set up. */
struct arrival {
	struct list link;
	bool takes_lock;
	/* @ready is false if it takes a lock and the host could not be set up, as the log says. */
	void (*enter)(struct arrival *arrival, bool ready);
};

/* Takes a reference. Returns NULL if there is none and it is not to be, or cannot be, created. */
struct host *host_get(struct locks *locks, const union address *client, const union address *server,
		      bool create);
struct host *host_hold(struct host *host);
void host_put(struct host *host);

/* enter() may be called from inside this. */
void host_arrive(struct host *host, struct arrival *arrival);

/* The host's own lock manager or statd. */
static inline struct remote_program host_program(const struct host *host, uint32_t number,
						 uint32_t version)
{
	/* Linux believes a grant only if it comes from the address that was mounted. */
	return (struct remote_program){ host->client, host->server, number, version };
}

/* When stopping: takes the hosts that have no lock off the record, and blocks to do so. */
void hosts_forget_idle(struct locks *locks);
/* Last of all, whatever references are left. */
void hosts_destroy(struct locks *locks);
