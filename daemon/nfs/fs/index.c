#include "daemon/nfs/fs/index.h"

#include "xprt/base/list.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define BYTES_PER_BUCKET 256
#define MALLOC_OVERHEAD 16

struct entry {
	struct entry *next;
	struct list age;
	uint64_t inode;
	uint64_t parent; /* with an empty name, the tag of the deleted file */
	char name[];
};

struct index {
	pthread_mutex_t lock;
	uint64_t root;
	size_t bytes;
	size_t max_bytes;
	struct list by_age;
	size_t bucket_count;
	struct entry *buckets[];
};

struct index *index_create(uint64_t root, size_t max_bytes)
{
	size_t bucket_count = max_bytes / BYTES_PER_BUCKET | 1;
	size_t size = sizeof(struct index) + bucket_count * sizeof(struct entry *);
	struct index *index = calloc(1, size);

	if (!index)
		return NULL;
	pthread_mutex_init(&index->lock, NULL);
	index->root = root;
	index->bytes = size;
	index->max_bytes = max_bytes;
	list_init(&index->by_age);
	index->bucket_count = bucket_count;
	return index;
}

void index_destroy(struct index *index)
{
	if (!index)
		return;
	list_for_each_safe(entry, &index->by_age, struct entry, age)
		free(entry);
	free(index);
}

/* The link that leads to the entry of @inode, or else the end of its chain. */
static struct entry **link_to(struct index *index, uint64_t inode)
{
	struct entry **link = &index->buckets[inode % index->bucket_count];

	while (*link && (*link)->inode != inode)
		link = &(*link)->next;
	return link;
}

static size_t cost(const char *name)
{
	return sizeof(struct entry) + strlen(name) + 1 + MALLOC_OVERHEAD;
}

static void forget(struct index *index, struct entry *entry)
{
	*link_to(index, entry->inode) = entry->next;
	list_remove(&entry->age);
	index->bytes -= cost(entry->name);
	free(entry);
}

static void touch(struct index *index, struct entry *entry)
{
	list_remove(&entry->age);
	list_append(&index->by_age, &entry->age);
}

static bool store(struct index *index, uint64_t inode, uint64_t parent, const char *name,
		  bool make_room)
{
	struct entry *entry = *link_to(index, inode);

	if (entry && entry->parent == parent && !strcmp(entry->name, name)) {
		if (make_room)
			touch(index, entry);
		return true;
	}
	if (entry)
		forget(index, entry);
	while (index->bytes + cost(name) > index->max_bytes) {
		entry = make_room ? list_pop(&index->by_age, struct entry, age) : NULL;
		if (!entry)
			return false;
		forget(index, entry);
	}

	size_t size = strlen(name) + 1;

	entry = malloc(sizeof(*entry) + size);
	if (!entry)
		return false;
	*entry = (struct entry){ .inode = inode, .parent = parent };
	memcpy(entry->name, name, size);
	*link_to(index, inode) = entry;
	/* What nobody has asked for goes first, and the files in a directory before it. */
	(make_room ? list_append : list_prepend)(&index->by_age, &entry->age);
	index->bytes += cost(name);
	return true;
}

bool index_offer(struct index *index, uint64_t inode, uint64_t parent, const char *name)
{
	pthread_mutex_lock(&index->lock);

	bool stored = store(index, inode, parent, name, false);

	pthread_mutex_unlock(&index->lock);
	return stored;
}

void index_note(struct index *index, uint64_t inode, uint64_t parent, const char *name)
{
	if (!index)
		return;
	pthread_mutex_lock(&index->lock);
	store(index, inode, parent, name, true);

	/* A directory must outlast the files that are found through it. */
	struct entry *directory = *name ? *link_to(index, parent) : NULL;

	if (directory)
		touch(index, directory);
	pthread_mutex_unlock(&index->lock);
}

void index_bury(struct index *index, uint64_t inode, uint64_t tag)
{
	index_note(index, inode, tag, "");
}

/* Hints can form a cycle, which ends at the start of @room. */
static int build_path(struct index *index, uint64_t inode, char room[PATH_MAX], const char **path)
{
	char *start = room + PATH_MAX;

	*path = ".";
	for (char separator = '\0'; inode != index->root; separator = '/') {
		struct entry *entry = *link_to(index, inode);
		size_t len = entry ? strlen(entry->name) : 0;

		if (!len || len >= (size_t)(start - room))
			return -ENOENT;
		*--start = separator;
		start -= len;
		*path = memcpy(start, entry->name, len);
		touch(index, entry);
		inode = entry->parent;
	}
	return 0;
}

int index_find(struct index *index, uint64_t inode, uint64_t tag, char room[PATH_MAX],
	       const char **path)
{
	pthread_mutex_lock(&index->lock);

	const struct entry *entry = *link_to(index, inode);
	bool buried = entry && !entry->name[0] && entry->parent == tag;
	int rc = buried ? -ESTALE : build_path(index, inode, room, path);

	pthread_mutex_unlock(&index->lock);
	return rc;
}
