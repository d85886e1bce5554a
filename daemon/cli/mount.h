/* From a path to a file handle, through MOUNT. Functions that return false have called fail(). */
#pragma once

#include "daemon/cli/nfs.h"

/* For the flags of each command that takes a path. */
extern uint64_t mount_port;
#define MOUNT_PORT_FLAG                                                                            \
	{                                                                                          \
		"mount-port", "PORT", "MOUNT's TCP port (ask rpcbind, else 2049)",                 \
			.number = &mount_port, .min = 1, .max = UINT16_MAX                         \
	}

/* Shows @visit each path that the host of the open @nfs exports. */
bool mount_list_exports(struct remote *nfs, void (*visit)(rpc_bytes path, void *arg), void *arg);

/* Finds the export that holds @path, and walks down from it. Symbolic links are not followed. */
bool mount_walk(struct remote *nfs, const char *path, struct object *found);
/*
 * The same, but if only the last name is missing, @found is its directory and @exists is false.
 * @parent gets that directory in both cases, unless @path is an export.
 */
bool mount_walk_parent(struct remote *nfs, const char *path, struct handle *parent,
		       struct object *found, bool *exists);
