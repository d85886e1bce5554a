/*
 * A loop that the program's thread runs when it can, and a stand-in thread the rest of the time:
 * while the program sleeps in poll(), and while one of its procedures takes long.
 */
#pragma once

#include "xprt/engine/loop.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

struct shared_loop {
	struct loop *loop;

	/* Private. */
	pthread_mutex_t lock;
	pthread_t stand_in;
	sem_t summons;
	bool relieved;
	atomic_bool wanted;
	atomic_bool stopping;
	atomic_uint turns;
};

/* The stand-in starts to run @loop. */
int shared_loop_start(struct shared_loop *shared, struct loop *loop);
/* Outside a turn. The loop is then the caller's alone. */
void shared_loop_stop(struct shared_loop *shared);

/* A turn of the program's thread. The stand-in steps in if the next is long in coming. */
void shared_loop_take(struct shared_loop *shared);
void shared_loop_give(struct shared_loop *shared);
/* Ends a turn, and has the stand-in step in at once. */
void shared_loop_hand_over(struct shared_loop *shared);

/*
 * From a callback: the program's thread is on its way, so the stand-in may leave after this
 * pass.
 */
void shared_loop_expect(struct shared_loop *shared);
