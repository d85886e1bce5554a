/*
 * Finding files without the kernel's help: through the index, and else by a walk of the export,
 * which has a thread of its own and serves every call that is waiting for one.
 */
#pragma once

#include "daemon/nfs/fs/fs.h"

struct searcher *searcher_create(struct fs_export *export);
/* Accepts NULL. */
void searcher_destroy(struct searcher *searcher);

/* On a worker, as the daemon. An O_PATH descriptor; -FS_UNINDEXED if it will take a walk. */
int search_index(struct fs_export *export, const struct fs_handle *handle);

/* On @loop: sets the result of call->search, then calls @done with call->work. */
void search_export(struct loop *loop, struct fs_call *call, void (*done)(struct work *work));
