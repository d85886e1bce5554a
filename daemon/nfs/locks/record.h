/*
 * The clients that may hold locks, on disk, so that they can be told of our restart. statd has such
 * a list too, but acts on it only when the whole host starts.
 *
 * Each is an empty file named "CLIENT,SERVER", by its address and the one of ours that it uses, in
 * a folder whose name ends in the version of this format. Any thread may call these; they block.
 */
#pragma once

#include "xprt/base/address.h"

#define RECORD_FOLDER "lock-clients.1"

/* Returns a descriptor for the rest, or a negative errno. */
int record_open(const char *state_dir);
/* Returns 0 once it is on the disk, or a negative errno. */
int record_add(int record, const union address *client, const union address *server);
void record_remove(int record, const union address *client, const union address *server);

typedef int record_visitor(void *arg, const union address *client, const union address *server);

/* Returns 0, or the first error, @visit's or its own. */
int record_each(int record, record_visitor *visit, void *arg);
