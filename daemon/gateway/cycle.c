#include "daemon/gateway/cycle.h"

void cycle_watch_init(struct cycle_watch *watch)
{
	pthread_mutex_init(&watch->lock, NULL);
	list_init(&watch->openings);
}

void cycle_watch_destroy(struct cycle_watch *watch)
{
	pthread_mutex_destroy(&watch->lock);
}

bool cycle_watch_add(struct cycle_watch *watch, struct opening *opening,
		     const struct rpc_call_header *call)
{
	unsigned int laps = 0;

	opening->xid = call->xid;
	opening->program = call->program;
	pthread_mutex_lock(&watch->lock);
	list_for_each(other, &watch->openings, struct opening, link)
		laps += other->xid == call->xid && other->program == call->program;
	opening->watched = laps < CYCLE_MAX_LAPS;
	if (opening->watched)
		list_append(&watch->openings, &opening->link);
	pthread_mutex_unlock(&watch->lock);
	return opening->watched;
}

void cycle_watch_remove(struct cycle_watch *watch, struct opening *opening)
{
	if (!opening->watched)
		return;
	opening->watched = false;
	pthread_mutex_lock(&watch->lock);
	list_remove(&opening->link);
	pthread_mutex_unlock(&watch->lock);
}
