/* System calls that glibc has no wrapper for, and the errno convention of this layer. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A system call's result, or its error as a negative number. */
static inline int checked(long result)
{
	return result < 0 ? -errno : (int)result;
}

static inline int open_resolving(int dir, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = resolve };

	return checked(syscall(SYS_openat2, dir, path, &how, sizeof(how)));
}

/* Follows no symbolic link, and gives -EXDEV at a mount point. */
static inline int open_within(int dir, const char *path, int flags)
{
	return open_resolving(dir, path, flags | O_NOFOLLOW, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}
