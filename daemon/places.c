#include "daemon/places.h"

#include <errno.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((format(printf, 2, 3))) static int set_path(char *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	int len = vsnprintf(path, PATH_MAX, format, args);

	va_end(args);
	return len < PATH_MAX ? 0 : -ENAMETOOLONG;
}

/* The folder that a variable names, unless it was inherited from another user, as through su. */
static const char *own_folder(const char *variable)
{
	const char *path = getenv(variable);
	struct stat status;

	if (!path || *path != '/')
		return NULL;
	return (stat(path, &status) ? errno == ENOENT : status.st_uid == geteuid()) ? path : NULL;
}

static int find_state_dir(char *path)
{
	const char *base;

	if ((base = own_folder("STATE_DIRECTORY")))
		return set_path(path, "%s", base);
	if (!geteuid())
		return set_path(path, "/var/lib/rpcrdmad");
	if ((base = own_folder("XDG_STATE_HOME")))
		return set_path(path, "%s/rpcrdmad", base);

	const struct passwd *user = (base = own_folder("HOME")) ? NULL : getpwuid(geteuid());

	if (user)
		base = user->pw_dir;

	int rc = set_path(path, "%s/.local/state/rpcrdmad", base ? base : "~");

	return base ? rc : -ENOENT;
}

static int make_folder(const char *path)
{
	return mkdir(path, 0700) && errno != EEXIST ? -errno : 0;
}

int make_state_dir(const char *chosen, char path[PATH_MAX])
{
	int rc = chosen ? set_path(path, "%s", chosen) : find_state_dir(path);

	for (char *slash = path; !rc && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		rc = make_folder(path);
		*slash = '/';
	}
	return rc ? rc : make_folder(path);
}

int find_runtime_dir(char path[PATH_MAX])
{
	const char *base;

	if ((base = own_folder("RUNTIME_DIRECTORY")))
		return set_path(path, "%s", base);
	if (!geteuid())
		return set_path(path, "/run/rpcrdmad");
	if ((base = own_folder("XDG_RUNTIME_DIR")))
		return set_path(path, "%s/rpcrdmad", base);
	return set_path(path, "/tmp/rpcrdmad-%u", geteuid());
}

int make_runtime_dir(char path[PATH_MAX])
{
	struct stat status;
	int rc = find_runtime_dir(path);

	if (rc || (rc = make_folder(path)))
		return rc;
	if (lstat(path, &status))
		return -errno;
	if (!S_ISDIR(status.st_mode))
		return -ENOTDIR;
	return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) ? 0 : -EPERM;
}

int control_address(const char *path, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(path) >= sizeof(address->sun_path))
		return -ENAMETOOLONG;
	memcpy(address->sun_path, path, strlen(path));
	return 0;
}

int control_connect(const char *path)
{
	struct sockaddr_un address;
	int rc = control_address(path, &address);

	if (rc)
		return rc;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	rc = -errno;
	close(fd);
	return rc;
}
