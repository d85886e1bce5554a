/* What the operations on a directory's names have in common. On a worker. */
#pragma once

#include "daemon/nfs/fs/fs.h"

#include <limits.h>

struct name {
	char text[NAME_MAX + 1];
};

/* Checks that @dir is a directory, and that @bytes is a single name. */
int name_parse(const struct fs_object *dir, const rpc_bytes *bytes, struct name *name);
bool name_is_dots(const char *name);

/* Makes the fresh @object the file that @dir holds as @name, with the worker's present rights. */
int name_open(const struct fs_object *dir, const char *name, struct fs_object *object);

/*
 * Go around a change of the names in @a and @b, which may be one object. Between them the worker
 * acts as the caller. If the first fails, the second is not called.
 */
int names_begin_change(struct fs_object *a, struct fs_object *b);
void names_end_change(struct fs_object *a, struct fs_object *b);
