#pragma once

#include <pthread.h>

/* pthread_create() for a thread that has a name and takes no signals. Returns 0 or -errno. */
int thread_start(pthread_t *thread, const char *name, void *(*function)(void *), void *arg);
