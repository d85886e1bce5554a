/* The steps of a call that other parts of this layer set off. */
#pragma once

#include "daemon/nfs/fs/fs.h"

/* The task fs_loop.stat_written. */
void call_stat_written(struct task *task);
/* One of the call's syncs has ended. */
void call_synced(struct fs_call *call, int error);
