/*
 * Shared syncs. Each file has at most one running; calls that come meanwhile wait on the loop,
 * holding no thread, and the next sync serves them all.
 */
#pragma once

#include "daemon/nfs/fs/cache.h"

void sync_init(struct fs_file *file);
/* Calls call_synced() once everything done to object->file before now is on disk. */
void sync_object(struct fs_object *object);
