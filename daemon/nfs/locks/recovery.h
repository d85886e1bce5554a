/*
 * After our restart: tells the clients on record, and holds a grace period in which only reclaims
 * are granted. With nobody on record there is none.
 */
#pragma once

#include "daemon/nfs/locks/manager.h"

/* Reads the record, and blocks to do so. Returns 0 or a negative errno. */
int recovery_start(struct locks *locks, uint64_t grace);
/* When nothing is under way any more. Its hosts stay on record. */
void recovery_destroy(struct locks *locks);
