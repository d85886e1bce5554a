/*
 * One loop's open files, by handle, with what is known about each. A descriptor carries no rights:
 * every call is checked before it uses one. Workers see only copies of the descriptor's number.
 */
#pragma once

#include "daemon/nfs/fs/fs.h"

#define CACHE_MAX_FILES 65536
#define CACHE_MAX_STREAMS 64
#define CACHE_CALLERS 16

struct fs_file {
	struct fs_file *next;
	struct fs_view *view;
	struct fs_handle handle;
	bool cached; /* which counts as a reference */
	bool used;   /* since the last sweep */
	unsigned int refs;
	int fd; /* these three are as in struct fs_object */
	int access;
	unsigned int depth;
	uint64_t stat_moment;
	struct stat stat;

	/* Hold while the file is at rights_version. */
	uint64_t rights_version;
	unsigned int rights_count;
	uint64_t callers[CACHE_CALLERS];
	struct fs_rights rights[CACHE_CALLERS];

	struct fs_name *name;
	struct list age;

	/* For sync.c. */
	struct list sync_waiting;
	struct list sync_running;
	struct task sync_start;
	struct work sync;
	int sync_error;
};

/* A directory that a listing has read up to cookie. */
struct fs_stream {
	struct fs_view *view; /* NULL if the slot is free */
	uint64_t tag;
	uint64_t cookie;
	uint64_t parked;
	int fd;
};

struct cache {
	struct loop *loop;
	unsigned int count;
	unsigned int max_files;
	uint64_t mask;
	struct fs_file **files;
	struct fs_name **names;
	struct list by_age;
	struct timer sweep;
	struct fs_stream streams[CACHE_MAX_STREAMS];
};

bool cache_init(struct cache *cache, struct loop *loop, unsigned int max_files);
void cache_flush(struct cache *cache);
/* After cache_flush(). */
void cache_destroy(struct cache *cache);

/* Takes no reference. */
struct fs_file *cache_find(const struct cache *cache, const struct fs_handle *handle);
/* Takes over the descriptor of @object. Returns a file that is open for as much, or NULL. */
struct fs_file *cache_adopt(struct fs_view *view, const struct fs_object *object);
/* Harmless if it is not cached. */
void cache_forget(struct fs_file *file);
void file_put(struct fs_file *file);
/* On a worker, since closing a deleted file frees its blocks. */
void close_later(struct fs_view *view, int fd, int access);

/* The file that @name led to when the directory @dir was at @version. Takes no reference. */
struct fs_file *cache_find_name(const struct fs_view *view, const struct fs_handle *dir,
				uint64_t version, const rpc_bytes *name);
void cache_name(struct fs_file *file, const struct fs_handle *dir, uint64_t version,
		const rpc_bytes *name);
void cache_unname(struct fs_file *file);

/* Returns a descriptor, which becomes the caller's, or -1. */
int cache_take_stream(struct cache *cache, const struct fs_handle *dir, uint64_t cookie);
void cache_park_stream(struct fs_view *view, const struct fs_handle *dir, uint64_t cookie, int fd);
