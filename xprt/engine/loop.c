#include "xprt/engine/loop.h"

#include "xprt/base/clock.h"
#include "xprt/base/thread.h"
#include "xprt/engine/buffer.h"
#include "xprt/engine/workqueue.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define DEFAULT_BULK_MEMORY (256 * MIB)

/* Traffic is dense while messages come this close together; the loop then polls that long. */
#define POLL_TIME (100 * MICROSECOND)
#define POLL_TIME_PER_MIB (400 * MICROSECOND)
/* Polling in vain may have kept the peer off this CPU, so we then sleep up to this many times. */
#define MAX_POLL_PENALTY 256
/*
 * Spinning on epoll contends with whoever delivers the next message. So while CQs or one socket
 * bring all the traffic, a polling loop looks at those, and at the rest only this often.
 */
#define EVENTS_INTERVAL (50 * MICROSECOND)
#define SOLE_SOURCE_STREAK 8

struct event_thread {
	struct loop loop;
	pthread_t thread;
	int wake_fd;
	struct event wake_event;
	bool may_poll;
	bool dense;
	uint64_t last_traffic;
	uint64_t last_events;
	unsigned int poll_penalty;
	unsigned int polls_to_skip;

	/* Written by other threads. */
	alignas(CACHE_LINE) struct list *_Atomic inbox; /* newest first, linked by next */
	atomic_bool asleep;
	atomic_bool woken;
	atomic_bool stopping;
	atomic_uint
		visitors; /* threads whose task may already have run, but which are still here */
};

static struct event_thread *thread_of(struct loop *loop)
{
	return container_of(loop, struct event_thread, loop);
}

/* Edge-triggered, so the counter need not be read. It would take centuries to fill. */
static void woke(evutil_socket_t fd UNUSED, short what UNUSED, void *arg UNUSED)
{
}

static struct event_base *create_base(void)
{
	struct event_config *config = event_config_new();

	if (!config)
		return NULL;
	event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);

	struct event_base *base = event_base_new_with_config(config);

	event_config_free(config);
	if (base && event_base_priority_init(base, LOOP_PRIORITIES)) {
		event_base_free(base);
		return NULL;
	}
	return base;
}

/* libevent exits the process if it cannot get its three descriptors. */
static bool descriptors_left(int fd)
{
	int spare[3];
	size_t count = 0;

	while (count < ARRAY_SIZE(spare) && (spare[count] = dup(fd)) >= 0)
		count++;
	for (size_t i = 0; i < count; i++)
		close(spare[i]);
	return count == ARRAY_SIZE(spare);
}

static bool set_up(struct event_thread *self, size_t bulk_memory)
{
	struct loop *loop = &self->loop;

	self->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (self->wake_fd < 0 || !descriptors_left(self->wake_fd))
		return false;
	loop->base = create_base();
	if (!loop->base)
		return false;
	event_assign(&self->wake_event, loop->base, self->wake_fd, EV_READ | EV_ET | EV_PERSIST,
		     woke, NULL);
	loop->buffers = buf_pool_create(loop, bulk_memory ? bulk_memory : DEFAULT_BULK_MEMORY);
	loop->outbox = work_outbox_create(loop);
	return loop->buffers && loop->outbox && !event_add(&self->wake_event, NULL);
}

struct loop *loop_create(const struct loop_options *options)
{
	struct event_thread *self = aligned_alloc(CACHE_LINE, sizeof(*self));
	cpu_set_t cpus;

	if (!self)
		return NULL;
	memset(self, 0, sizeof(*self));

	struct loop *loop = &self->loop;

	loop->index = options ? options->index : 0;
	loop->now = clock_now();
	list_init(&loop->deferred);
	list_init(&loop->flushes);
	list_init(&loop->devices);
	/* On one CPU, polling only keeps the peer from running. */
	self->may_poll = sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) > 1;
	if (!set_up(self, options ? options->bulk_memory : 0)) {
		int error = errno;

		loop_destroy(loop);
		errno = error;
		return NULL;
	}
	return loop;
}

static bool has_tasks(struct event_thread *self)
{
	return !list_empty(&self->loop.deferred) || !list_empty(&self->loop.flushes) || self->inbox;
}

void loop_destroy(struct loop *loop)
{
	struct event_thread *self = thread_of(loop);

	self->may_poll = false;
	while (has_tasks(self))
		loop_run_once(loop, false);
	while (self->visitors)
		sched_yield();
	if (loop->outbox)
		work_outbox_destroy(loop->outbox);
	if (loop->buffers)
		buf_pool_destroy(loop->buffers);
	for (size_t i = 0; i < ARRAY_SIZE(loop->objects); i++)
		freelist_empty(&loop->objects[i]);
	if (loop->base) {
		event_del(&self->wake_event);
		event_base_free(loop->base);
	}
	if (self->wake_fd >= 0)
		close(self->wake_fd);
	free(self);
}

static void run_all(struct list *tasks)
{
	struct task *task;

	while ((task = list_pop(tasks, struct task, link)))
		task->run(task);
}

static bool run_inbox(struct event_thread *self)
{
	struct list tasks;

	if (!atomic_load_explicit(&self->inbox, memory_order_relaxed))
		return false;
	list_init(&tasks);
	for (struct list *link = atomic_exchange(&self->inbox, NULL), *next; link; link = next) {
		next = link->next;
		list_prepend(&tasks, link);
	}
	run_all(&tasks);
	return true;
}

/* A task that defers itself again waits for the next pass, behind control events. */
static void run_deferred(struct loop *loop)
{
	struct list tasks;

	list_init(&tasks);
	list_splice(&tasks, &loop->deferred);
	run_all(&tasks);
}

static void run_events(struct event_thread *self, bool may_sleep)
{
	if (may_sleep) {
		/* Pairs with loop_wake(): either we see its flag, or it sees ours. */
		self->asleep = true;
		may_sleep = !self->woken && !self->inbox;
		self->loop.stats.wakeups += may_sleep;
	}
	event_base_loop(self->loop.base, may_sleep ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK);
	if (self->asleep)
		self->asleep = false;
	if (self->woken)
		self->woken = false;
	self->loop.now = self->last_events = clock_now();
}

/* Stands in for run_events(), if that may wait. */
static bool poll_sole_source(struct event_thread *self)
{
	struct loop *loop = &self->loop;
	struct event *source = loop->source;

	if (!loop->polling || (source && loop->source_streak < SOLE_SOURCE_STREAK))
		return false;
	loop->now = clock_now();
	if (loop->now - self->last_events >= EVENTS_INTERVAL)
		return false;
	if (source && poll(&(struct pollfd){ event_get_fd(source), POLLIN, 0 }, 1, 0) > 0)
		event_get_callback(source)(event_get_fd(source), EV_READ,
					   event_get_callback_arg(source));
	return true;
}

static uint64_t poll_time(const struct loop *loop)
{
	return POLL_TIME + loop->message_size * POLL_TIME_PER_MIB / MIB;
}

/* How long our own workers took says nothing of how soon a peer will follow up. */
static void traffic_came(struct event_thread *self, bool from_peer)
{
	struct loop *loop = &self->loop;
	bool soon = loop->now - self->last_traffic < poll_time(loop);

	self->dense = soon || (self->dense && !from_peer);
	if (loop->polling && self->poll_penalty)
		self->poll_penalty--;
	if (self->polls_to_skip)
		self->polls_to_skip--;
	/* A worker needs the CPU more than we do. */
	loop->polling =
		self->dense && self->may_poll && !self->polls_to_skip && !loop->stats.work_pending;
	self->last_traffic = clock_now();
}

static void stop_polling_in_vain(struct event_thread *self)
{
	self->loop.polling = self->dense = false;
	self->polls_to_skip = self->poll_penalty;
	self->poll_penalty = MIN(2 * self->poll_penalty + 2, MAX_POLL_PENALTY);
}

static void take_nap(struct loop *loop)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)loop->nap }, NULL);
	loop->nap = 0;
	loop->polling = false;
	loop->stats.wakeups++;
}

void loop_run_once(struct loop *loop, bool may_sleep)
{
	struct event_thread *self = thread_of(loop);
	uint64_t arrivals = loop->arrivals;

	/* What was queued between passes goes out before we wait for its answer. */
	if (!list_empty(&loop->flushes)) {
		run_all(&loop->flushes);
		may_sleep = false;
	}
	if (may_sleep && loop->nap && list_empty(&loop->deferred))
		take_nap(loop);
	if (!may_sleep || !poll_sole_source(self))
		run_events(self, may_sleep && !loop->polling && list_empty(&loop->deferred));
	if (loop->polling && loop->now - self->last_traffic > poll_time(loop))
		stop_polling_in_vain(self);

	bool posted = run_inbox(self);

	run_deferred(loop);
	run_all(&loop->flushes);
	if (posted || loop->arrivals != arrivals)
		traffic_came(self, loop->arrivals != arrivals);
}

void loop_run(struct loop *loop)
{
	struct event_thread *self = thread_of(loop);

	while (!self->stopping)
		loop_run_once(loop, true);
	self->stopping = false;
}

void loop_stop(struct loop *loop)
{
	struct event_thread *self = thread_of(loop);

	self->visitors++;
	self->stopping = true;
	loop_wake(loop);
	self->visitors--;
}

static void *thread_main(void *loop)
{
	loop_run(loop);
	return NULL;
}

int loop_start(struct loop *loop, const char *thread_name)
{
	return thread_start(&thread_of(loop)->thread, thread_name, thread_main, loop);
}

void loop_join(struct loop *loop)
{
	loop_stop(loop);
	pthread_join(thread_of(loop)->thread, NULL);
}

void loop_post_quietly(struct loop *loop, struct task *task)
{
	struct event_thread *self = thread_of(loop);
	struct list *first = atomic_load_explicit(&self->inbox, memory_order_relaxed);

	do
		task->link.next = first;
	while (!atomic_compare_exchange_weak(&self->inbox, &first, &task->link));
}

void loop_wake(struct loop *loop)
{
	struct event_thread *self = thread_of(loop);

	self->woken = true;
	if (self->asleep && atomic_exchange(&self->asleep, false))
		eventfd_write(self->wake_fd, 1);
}

void loop_post(struct loop *loop, struct task *task)
{
	struct event_thread *self = thread_of(loop);

	self->visitors++;
	loop_post_quietly(loop, task);
	loop_wake(loop);
	self->visitors--;
}

struct remote_call {
	struct task task;
	void (*function)(void *arg);
	void *arg;
	sem_t done;
};

static void run_remote_call(struct task *task)
{
	struct remote_call *call = container_of(task, struct remote_call, task);

	call->function(call->arg);
	sem_post(&call->done);
}

void loop_call(struct loop *loop, void (*function)(void *arg), void *arg)
{
	struct remote_call call = { .function = function, .arg = arg };

	task_init(&call.task, run_remote_call);
	sem_init(&call.done, 0, 0);
	loop_post(loop, &call.task);
	TEMP_FAILURE_RETRY(sem_wait(&call.done));
	sem_destroy(&call.done);
}
