/* What a caller may do. The kernel decides; its answers are kept while the file is unchanged. */
#pragma once

#include "daemon/nfs/fs/fs.h"

/* On the loop, with fresh attributes. Returns false if the answer is not known. */
bool rights_recall(struct fs_object *object, int mode, bool *allowed);
/* On the loop: keeps what the worker found out. */
void rights_remember(const struct fs_object *object);

/* The rest are for a worker. */

/* 0 if the caller has the access(2) @mode, else -EACCES or another error. */
int rights_check(struct fs_object *object, int mode);
/* The same for reading or writing a regular file, with the exceptions that NFS makes. */
int rights_check_data(struct fs_object *object, int access);
/* Marks the call as one that changes something, or gives -EROFS. */
int rights_begin_change(struct fs_call *call);
