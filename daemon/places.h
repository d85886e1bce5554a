/* Where the daemon keeps its files by default. `rpcrdma status` shares this. */
#pragma once

#include <limits.h>
#include <sys/un.h>

#define CONTROL_NAME "control"

/* Each writes a path to @path, and returns 0 or a negative errno. */

/* Makes @chosen, or with NULL the default, if it is missing. */
int make_state_dir(const char *chosen, char path[PATH_MAX]);
/* The folder that holds this user's control sockets. */
int find_runtime_dir(char path[PATH_MAX]);
/* Also makes it, and checks that no other user can change it. */
int make_runtime_dir(char path[PATH_MAX]);

int control_address(const char *path, struct sockaddr_un *address);
/* Returns a non-blocking socket, or a negative errno: -ECONNREFUSED if its daemon has gone. */
int control_connect(const char *path);
