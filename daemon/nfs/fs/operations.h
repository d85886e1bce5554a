/*
 * What a call can do to files. Each works on call->object with the caller's rights, leaves the
 * attributes that result in the call's objects, and returns 0 or an error.
 */
#pragma once

#include "daemon/nfs/fs/fs.h"

#include <sys/statfs.h>

/*
 * On the loop, after fs_call_begin(). These never block: they return false if only a worker can
 * tell, which includes every failure.
 */

bool fs_stat_now(struct fs_call *call);
/* After fs_stat_now(). As fs_may(). */
bool fs_may_now(struct fs_call *call, int mode, bool *allowed);
bool fs_lookup_now(struct fs_call *call, const rpc_bytes *name);
/* As fs_read(). */
bool fs_read_now(struct fs_call *call, uint64_t offset, uint32_t *count, struct buf *to);

/* On the loop, ahead of the fs_call_run() that will list from @cookie on. */
void fs_list_from(struct fs_call *call, uint64_t cookie);

/* The rest are for an fs_work. */

/* Whether the export and the kernel give the caller the access(2) @mode. */
int fs_may(struct fs_call *call, int mode, bool *allowed);

/* Fills @to, which may be a page buffer, and lowers @count at the end of the file. */
int fs_read(struct fs_call *call, uint64_t offset, uint32_t *count, struct buf *to);
/* Lowers @count if only a part could be written. */
int fs_write(struct fs_call *call, uint64_t offset, uint32_t *count, const void *data, bool stable);
int fs_commit(struct fs_call *call);
/* @target holds PATH_MAX bytes. */
int fs_read_link(struct fs_call *call, void *target, uint32_t *len);

struct fs_attributes {
	bool has_mode;
	bool has_size;
	mode_t mode;
	uid_t uid; /* -1 leaves it as it is */
	gid_t gid;
	uint64_t size;
	struct timespec times[2]; /* as for utimensat() */
};

/* With @guard, fails with -FS_CHANGED unless that is the file's ctime, in 32 bits of seconds. */
int fs_set_attributes(struct fs_call *call, const struct fs_attributes *attributes,
		      const struct timespec *guard);

struct fs_limits {
	uint32_t links;
	uint32_t name;
};

int fs_usage(struct fs_call *call, struct statfs *usage);
const struct fs_limits *fs_limits(const struct fs_export *export);

/* These two set call->other. A mount point gives -EACCES. */
int fs_lookup(struct fs_call *call, const rpc_bytes *name);
/* The directory at the relative @path, found with the daemon's own rights. */
int fs_lookup_path(struct fs_call *call, const rpc_bytes *path);

enum fs_if_exists {
	FS_FAIL,
	FS_REUSE,	 /* a regular file: only its size is set */
	FS_REUSE_IF_SAME /* a regular file that was made with the same verifier */
};

struct fs_creation {
	mode_t type; /* S_IFREG and so on */
	enum fs_if_exists if_exists;
	uint64_t verifier;
	dev_t device;
	rpc_bytes target; /* of a symbolic link */
	struct fs_attributes attributes;
};

/* Sets call->other, unless the new file has already gone again. */
int fs_make(struct fs_call *call, const rpc_bytes *name, const struct fs_creation *creation);
int fs_remove(struct fs_call *call, const rpc_bytes *name, bool directory);
/* From call->object to the directory call->other. */
int fs_rename(struct fs_call *call, const rpc_bytes *from, const rpc_bytes *to);
/* Gives call->object a name in the directory call->other. */
int fs_link(struct fs_call *call, const rpc_bytes *name);

struct fs_entry {
	rpc_bytes name;
	uint64_t inode;
	uint64_t cookie;	 /* lists the entries after this one */
	struct fs_handle handle; /* if it is empty, stat is not set either */
	struct stat stat;
};

struct fs_listing {
	bool describe; /* entries are to have handles and attributes */
	size_t room;
	size_t entry_cost; /* the most that an entry takes, apart from its name */
	/* Takes @entry and lowers room, or returns false. */
	bool (*add)(struct fs_listing *listing, const struct fs_entry *entry);
	bool complete; /* set if no entry is left */
};

int fs_list(struct fs_call *call, struct fs_listing *listing);
