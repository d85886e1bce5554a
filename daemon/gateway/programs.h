/* The programs that the gateway knows by name. */
#pragma once

#include "rpc/server.h"

enum {
	PROGRAM_RPCBIND = 100000,
	PROGRAM_NFS = 100003,
	PROGRAM_MOUNT = 100005,
	PROGRAM_NLM = 100021,
	PROGRAM_NFSACL = 100227,
};

/* One for each version, with names and no handlers. The tcp_only have a port of their own. */
#define KNOWN_PROGRAMS 6
extern const struct rpc_program known_programs[KNOWN_PROGRAMS];

/* Stands in for an upstream's lock manager, and refuses every lock. */
extern const struct rpc_program nolocks_program;
