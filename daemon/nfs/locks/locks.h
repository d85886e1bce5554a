/*
 * The lock manager: NLM version 4, on open-file-description locks, so that clients and local
 * programs exclude each other.
 */
#pragma once

#include "daemon/nfs/fs/fs.h"

#define LOCKS_DEFAULT_GRACE (90 * SECOND)

struct locks_options {
	struct fs *fs;
	struct loop *loop; /* holds all the state; runs until after locks_destroy() */
	const char *state_dir;
	uint64_t grace; /* how long clients have to reclaim after a restart; 0 for the default */
};

/* From a thread that does not run the loop. Failures are logged. */
struct locks *locks_create(const struct locks_options *options);
/* Likewise, once no request is in hand. Clients can reclaim their locks later. Accepts NULL. */
void locks_destroy(struct locks *locks);

const struct rpc_program *locks_program(const struct locks *locks);
