#include "rpc/lib/tirpc/shared_loop.h"

#include "xprt/base/clock.h"
#include "xprt/base/thread.h"

/* How long the loop may go without a turn before the stand-in takes it. */
#define PATIENCE (10 * MILLISECOND)

/* It waits apart from the lock, which the program's thread so finds free every time. */
static void wait_until_needed(struct shared_loop *shared)
{
	for (;;) {
		unsigned int turns = shared->turns;
		uint64_t due = clock_now() + PATIENCE;
		struct timespec until = { (time_t)(due / SECOND), (long)(due % SECOND) };

		if (!sem_clockwait(&shared->summons, CLOCK_MONOTONIC, &until) ||
		    turns == shared->turns)
			return;
	}
}

static void *stand_in(void *arg)
{
	struct shared_loop *shared = arg;

	while (!shared->stopping) {
		pthread_mutex_lock(&shared->lock);
		shared->relieved = false;
		while (!shared->wanted && !shared->relieved && !shared->stopping)
			loop_run_once(shared->loop, true);
		pthread_mutex_unlock(&shared->lock);
		wait_until_needed(shared);
	}
	return NULL;
}

int shared_loop_start(struct shared_loop *shared, struct loop *loop)
{
	*shared = (struct shared_loop){ .loop = loop, .lock = PTHREAD_MUTEX_INITIALIZER };
	sem_init(&shared->summons, 0, 0);
	return thread_start(&shared->stand_in, "rpcrdma-svc", stand_in, shared);
}

void shared_loop_stop(struct shared_loop *shared)
{
	shared_loop_take(shared);
	shared->stopping = true;
	shared_loop_hand_over(shared);
	pthread_join(shared->stand_in, NULL);
}

void shared_loop_take(struct shared_loop *shared)
{
	if (pthread_mutex_trylock(&shared->lock)) {
		shared->wanted = true;
		loop_wake(shared->loop);
		pthread_mutex_lock(&shared->lock);
		shared->wanted = false;
	}
	shared->turns++;
}

void shared_loop_give(struct shared_loop *shared)
{
	pthread_mutex_unlock(&shared->lock);
}

void shared_loop_hand_over(struct shared_loop *shared)
{
	shared_loop_give(shared);
	sem_post(&shared->summons);
}

void shared_loop_expect(struct shared_loop *shared)
{
	shared->relieved = true;
}
