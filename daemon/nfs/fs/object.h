/* A call's files: finding them, proving that they are still in the export, and opening them. */
#pragma once

#include "daemon/nfs/fs/fs.h"

/* On the loop. */

void object_init(struct fs_object *object, struct fs_call *call);
void object_attach(struct fs_object *object, struct fs_file *file);
void object_detach(struct fs_object *object);
/* Sets the attributes of an attached file that is still in the export, if that cannot block. */
bool object_stat_now(struct fs_object *object);

/* Every change to a file's rights, or to a directory's names, moves this on. */
static inline uint64_t stat_version(const struct stat *stat)
{
	return stat->st_ctim.tv_sec * SECOND + stat->st_ctim.tv_nsec;
}

/* On a worker. These may leave it acting as the daemon. */

/* Gives it a descriptor and attributes. */
int object_prepare(struct fs_object *object);
/* Makes the fresh @object that of @fd, which it takes even if it fails. */
int object_adopt(struct fs_object *object, int fd, int access);
/* Undoes object_adopt(). */
void object_discard(struct fs_object *object);
/* For a directory. Sets its depth, or gives -ESTALE if it is outside the export. */
int object_check_inside(struct fs_object *object);

/* With the daemon's rights. A regular file or a directory only. Returns a new descriptor. */
int object_reopen(struct fs_object *object, int access);
/* Likewise, but makes object->fd good for @access. */
int object_open(struct fs_object *object, int access);
/* The call is to sync it before it is done. */
void object_sync_later(struct fs_object *object);

/* These two leave the identity alone. */
int object_stat(struct fs_object *object);
void object_stat_before(struct fs_object *object);

/* A name in fs->descriptors. */
struct descriptor_name {
	char text[12];
};

struct descriptor_name descriptor_name(int fd);
