/*
 * Preloaded into the daemon, this stands in for the disk under an export. Files in $DISK steer it:
 * syncs wait while "hold" exists and fail while "fail" does, and each adds a line to "syncs".
 * A walk of the export counts as a sync of each directory, and so can be held too.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int pretend_to_sync(int fd)
{
	const char *disk = getenv("DISK");
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (!disk || readlink(link, path, sizeof(path) - 1) < 0 || !strstr(path, "/export"))
		return 0;

	int dir = open(disk, O_PATH);
	int syncs = openat(dir, "syncs", O_WRONLY | O_APPEND | O_CREAT, 0666);

	dprintf(syncs, "%s\n", strrchr(path, '/') + 1);
	close(syncs);
	while (!faccessat(dir, "hold", F_OK, 0))
		usleep(1000);

	int rc = faccessat(dir, "fail", F_OK, 0) ? 0 : -1;

	close(dir);
	errno = EIO;
	return rc;
}

int fsync(int fd)
{
	return pretend_to_sync(fd);
}

int syncfs(int fd)
{
	return pretend_to_sync(fd);
}

/* The daemon does this on its own timer, so only a test that has asked for failures sees it. */
int sync_file_range(int fd, off64_t offset, off64_t count, unsigned int flags)
{
	char fail[PATH_MAX];

	snprintf(fail, sizeof(fail), "%s/fail", getenv("DISK"));
	if (offset || count || !(flags & SYNC_FILE_RANGE_WRITE) || access(fail, F_OK))
		return 0;
	return pretend_to_sync(fd);
}

DIR *fdopendir(int fd)
{
	DIR *(*real)(int fd) = (DIR * (*)(int)) dlsym(RTLD_NEXT, "fdopendir");

	pretend_to_sync(fd);
	return real(fd);
}
