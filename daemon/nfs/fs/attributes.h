#pragma once

#include "daemon/nfs/fs/operations.h"

static inline bool attributes_set_any(const struct fs_attributes *attributes)
{
	return attributes->has_mode || attributes->has_size || attributes->uid != (uid_t)-1 ||
	       attributes->gid != (gid_t)-1 || attributes->times[0].tv_nsec != UTIME_OMIT ||
	       attributes->times[1].tv_nsec != UTIME_OMIT;
}

/* On a worker that holds none of the export's locks: fs_set_attributes() for any object. */
int attributes_set(struct fs_object *object, const struct fs_attributes *attributes,
		   const struct timespec *guard);
