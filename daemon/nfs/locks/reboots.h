/*
 * Hears from statd that a client has restarted, and lets go of its locks. statd calls only by UDP
 * on 127.0.0.1, at the port that rpcbind lists there for NLM, so this has a socket of its own.
 */
#pragma once

#include "daemon/nfs/locks/manager.h"

/* Starts to listen, unless it has, and gives the secret that statd must quote. Logs a failure. */
bool reboots_listen(struct locks *locks, char cookie[NSM_COOKIE_SIZE]);
/* Afterwards, on the thread of record_queue: has rpcbind list the socket. */
void reboots_publish(struct reboots *reboots);
/* Blocks. Accepts NULL. */
void reboots_destroy(struct reboots *reboots);
