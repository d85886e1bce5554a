/* File handles. docs/formats.md gives their layout, which every later release must still read. */
#pragma once

#include "daemon/nfs/fs/fs.h"
#include "daemon/nfs/fs/key.h"

/* What tells a file from the earlier ones that had its inode number. */
enum handle_kind {
	HANDLE_KERNEL = 1, /* the kernel's handle */
	HANDLE_DIGEST = 2, /* a hash of an identifier that the kernel cannot open */
	HANDLE_BIRTH = 3   /* its time of birth */
};

#define HANDLE_TAG_SIZE crypto_shorthash_BYTES

/* Chooses the export's id and kind of handle, and makes that of its @root. */
int handle_setup(struct fs_export *export, const struct stat *root, bool ask_kernel);

/* For @name in @dir, or for @dir itself if @name is empty. -EXDEV at a mount point. */
int handle_make(const struct fs_export *export, int dir, const char *name, const struct stat *stat,
		struct fs_handle *handle);
/* Whether @handle is that of the file open as @fd. */
bool handle_names(const struct fs_export *export, const struct fs_handle *handle, int fd);
/* An O_PATH descriptor. Needs CAP_DAC_READ_SEARCH. */
int handle_open(const struct fs_export *export, const struct fs_handle *handle);

/* Copies @bytes, or returns false if they have not the shape of a handle. */
bool handle_parse(const rpc_bytes *bytes, struct fs_handle *handle);
bool handle_is_genuine(const struct key *key, const struct fs_handle *handle);

uint64_t handle_export_id(const struct fs_handle *handle);
uint64_t handle_inode(const struct fs_handle *handle);

/* Evenly spread, and among genuine handles as good as the whole. */
static inline uint64_t handle_tag(const struct fs_handle *handle)
{
	return load_be64(handle->data + handle->len - HANDLE_TAG_SIZE);
}

static inline bool handle_equal(const struct fs_handle *a, const struct fs_handle *b)
{
	return a->len == b->len && !memcmp(a->data, b->data, a->len);
}
