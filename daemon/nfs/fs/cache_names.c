/* The name by which each cached file was last looked up. */
#include "daemon/nfs/fs/view.h"

struct fs_name {
	struct fs_name *next;
	struct fs_name **link; /* what points to this */
	struct fs_file *file;
	uint64_t dir; /* the tag of its handle */
	uint64_t version;
	uint32_t len;
	uint8_t text[];
};

static struct fs_name **bucket_of(const struct fs_loop *home, uint64_t dir, const rpc_bytes *name)
{
	uint64_t hash = key_hash(&home->fs->key, name->data, name->len) ^ dir;

	return &home->cache.names[hash & home->cache.mask];
}

static struct fs_name *find(struct fs_name *entry, uint64_t dir, const rpc_bytes *name)
{
	while (entry && (entry->dir != dir || entry->len != name->len ||
			 memcmp(entry->text, name->data, name->len) != 0))
		entry = entry->next;
	return entry;
}

struct fs_file *cache_find_name(const struct fs_view *view, const struct fs_handle *dir,
				uint64_t version, const rpc_bytes *name)
{
	uint64_t tag = handle_tag(dir);
	const struct fs_name *entry = find(*bucket_of(view->home, tag, name), tag, name);

	return entry && entry->version == version ? entry->file : NULL;
}

void cache_unname(struct fs_file *file)
{
	struct fs_name *entry = file->name;

	if (!entry)
		return;
	*entry->link = entry->next;
	if (entry->next)
		entry->next->link = entry->link;
	file->name = NULL;
	free(entry);
}

void cache_name(struct fs_file *file, const struct fs_handle *dir, uint64_t version,
		const rpc_bytes *name)
{
	uint64_t tag = handle_tag(dir);
	struct fs_name **bucket = bucket_of(file->view->home, tag, name);
	struct fs_name *entry = find(*bucket, tag, name);

	if (entry && entry->file == file) {
		entry->version = version;
		return;
	}
	if (entry)
		cache_unname(entry->file);
	cache_unname(file);
	entry = file->cached ? malloc(sizeof(*entry) + name->len) : NULL;
	if (!entry)
		return;
	*entry = (struct fs_name){ *bucket, bucket, file, tag, version, name->len };
	memcpy(entry->text, name->data, name->len);
	if (entry->next)
		entry->next->link = &entry->next;
	*bucket = entry;
	file->name = entry;
}
