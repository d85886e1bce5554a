/*
 * An event thread. Everything that is tied to a loop (connections, buffers, timers) is touched
 * only by the thread that runs it, unless a function says otherwise.
 *
 * One pass runs libevent's callbacks, control before I/O; then tasks from other threads; then
 * deferred tasks, among them the completion queues; and last the flushes, which ring doorbells
 * and wake workers once for the whole pass.
 */
#pragma once

#include "xprt/base/freelist.h"
#include "xprt/base/list.h"
#include "xprt/engine/stats.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdint.h>

struct task {
	struct list link;
	void (*run)(struct task *task);
};

static inline void task_init(struct task *task, void (*run)(struct task *task))
{
	list_init(&task->link);
	task->run = run;
}

/* Takes back a deferred or flush task, if it is queued. */
static inline void task_cancel(struct task *task)
{
	list_remove(&task->link);
}

/*
 * How many messages a pass takes from one CQ or socket. It is less than a deep client keeps in
 * flight, so that the client works on the first replies while we work on the rest.
 */
#define LOOP_MESSAGE_BUDGET 32

/* libevent priorities. An event that sets none is LOOP_IO. */
enum loop_priority {
	LOOP_CONTROL,
	LOOP_IO,
	LOOP_PRIORITIES
};

/* The kinds of object that a loop recycles. */
enum loop_object {
	LOOP_RDMA_REQUEST,
	LOOP_RDMA_SLOT,
	LOOP_WR,
	LOOP_REP,
	LOOP_PIECE,
	LOOP_TCP_REQUEST,
	LOOP_TCP_SLOT,
	LOOP_OBJECTS
};

struct loop {
	struct event_base *base;
	struct buf_pool *buffers;
	unsigned int index; /* from loop_options */
	uint64_t now;	    /* when this pass began */
	/*
	 * Goes up whenever messages are taken from a socket or a device. Whatever was observed
	 * since it last changed was observed after every call now in hand had been sent.
	 */
	uint64_t arrivals;
	/*
	 * Set during a pass, by whoever knows that messages are trickling in and that none is in a
	 * hurry. Instead of waking for each, the loop then sleeps this long and takes them
	 * together.
	 */
	uint64_t nap;
	/*
	 * For a loop that has one caller, who waits: how long its messages are. The longer, the
	 * longer are the gaps between them, through which the loop is to go on polling.
	 */
	size_t message_size;
	struct loop_stats stats; /* other threads copy them with loop_call() */

	/* For the transport alone. */
	bool polling;	      /* traffic is dense, so the loop will not sleep after this pass */
	struct event *source; /* the socket that was heard from last, or NULL */
	unsigned int source_streak;
	struct list deferred;
	struct list flushes;
	struct list devices;
	struct work_outbox *outbox;
	struct freelist objects[LOOP_OBJECTS];
};

struct loop_options {
	unsigned int index;
	size_t bulk_memory; /* the bound on this loop's bulk buffers; 0 means 256 MiB */
};

/* Returns NULL with errno set. @options may be NULL. */
struct loop *loop_create(const struct loop_options *options);
/* Runs what is still deferred, then frees. Close its connections and join its thread first. */
void loop_destroy(struct loop *loop);

/* Runs the loop on a new thread that takes no signals, until loop_join(). */
int loop_start(struct loop *loop, const char *thread_name);
void loop_join(struct loop *loop);

/* Runs the loop on this thread until loop_stop(), which any thread may call. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/*
 * Runs one pass on this thread. With @may_sleep it waits for something to do: by polling while
 * traffic is dense, else asleep. Threads may take turns at a loop if a lock keeps them apart.
 */
void loop_run_once(struct loop *loop, bool may_sleep);

/* Runs @task soon, and never from inside this call. Does nothing if @task is already queued. */
static inline void loop_defer(struct loop *loop, struct task *task)
{
	if (list_empty(&task->link))
		list_append(&loop->deferred, &task->link);
}

/* Likewise, at the end of the pass. */
static inline void loop_flush_later(struct loop *loop, struct task *task)
{
	if (list_empty(&task->link))
		list_append(&loop->flushes, &task->link);
}

/* Input has come by @source. A polling loop watches one that it keeps hearing from directly. */
static inline void loop_heard(struct loop *loop, struct event *source)
{
	loop->arrivals++;
	loop->source_streak = source == loop->source ? loop->source_streak + 1 : 0;
	loop->source = source;
}

/* For an event that loop_heard() may have been told of. */
static inline void loop_stop_hearing(struct loop *loop, struct event *source)
{
	event_del(source);
	if (loop->source == source)
		loop->source = NULL;
}

/* From any thread: run @task, which is not queued, on @loop. Tasks run in the order posted. */
void loop_post(struct loop *loop, struct task *task);
/* The same in two steps, so that a batch costs one wake-up. */
void loop_post_quietly(struct loop *loop, struct task *task);
void loop_wake(struct loop *loop);

/* From a thread that does not run @loop: run @function there and wait for it. */
void loop_call(struct loop *loop, void (*function)(void *arg), void *arg);

/* A one-shot timer of control priority. It may be restarted or freed from its own callback. */
struct timer {
	struct event event;
	struct loop *loop;
	void (*expired)(struct timer *timer);
};

void timer_init(struct timer *timer, struct loop *loop, void (*expired)(struct timer *timer));
void timer_start(struct timer *timer, uint64_t delay);
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);
