#include "daemon/nfs/fs/search.h"

#include "daemon/nfs/fs/export.h"
#include "daemon/nfs/fs/identity.h"
#include "daemon/nfs/fs/index.h"
#include "daemon/nfs/fs/syscalls.h"
#include "xprt/base/clock.h"

#include <dirent.h>

#define MAX_DEPTH 2048

/*
 * A file that moves can slip past a walk, so only one that saw no change proves it gone. Where
 * changes never stop, these bound the tries.
 */
#define MIN_WALKS 4
#define MAX_WALKS 64
#define WALKS_TIME SECOND

#define FILTER_SIZE 4096

struct searcher {
	struct fs_export *export;
	struct workqueue *queue;
	pthread_mutex_t lock;
	struct list waiting;

	/* The walking thread's. */
	bool filled; /* the index has had everything that it can take */
	struct list wanted;
	bool filter[FILTER_SIZE]; /* by inode number: may be wanted */
	struct timespec began;
	bool disturbed;
	int error;
};

/* A directory on the way down. */
struct level {
	const struct level *above;
	const char *name;
	uint64_t inode;
	unsigned int depth;
};

struct searcher *searcher_create(struct fs_export *export)
{
	struct searcher *searcher = calloc(1, sizeof(*searcher));

	if (!searcher)
		return NULL;
	searcher->export = export;
	pthread_mutex_init(&searcher->lock, NULL);
	list_init(&searcher->waiting);
	list_init(&searcher->wanted);
	searcher->queue = workqueue_create("nfs-search", 1);
	if (searcher->queue)
		return searcher;
	free(searcher);
	return NULL;
}

void searcher_destroy(struct searcher *searcher)
{
	if (searcher)
		workqueue_destroy(searcher->queue);
	free(searcher);
}

/* Whether a failure to open a path says only that the file is not to be had there. */
static bool is_elsewhere(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -EXDEV ||
	       error == -EACCES || error == -ESTALE;
}

static int open_if_named(const struct fs_export *export, const struct fs_handle *handle, int dir,
			 const char *path)
{
	int fd = open_within(dir, path, O_PATH);

	if (fd < 0 || handle_names(export, handle, fd))
		return fd;
	close(fd);
	return -ENOENT;
}

static int follow_index(struct fs_export *export, const struct fs_handle *handle, bool *buried)
{
	char room[PATH_MAX];
	const char *path;
	int rc = index_find(export->index, handle_inode(handle), handle_tag(handle), room, &path);

	*buried = rc == -ESTALE;
	return rc ? rc : open_if_named(export, handle, export->root, path);
}

int search_index(struct fs_export *export, const struct fs_handle *handle)
{
	bool buried;
	int fd = follow_index(export, handle, &buried);

	return !buried && is_elsewhere(fd) ? -FS_UNINDEXED : fd;
}

static void consider(struct searcher *searcher, int dir, const struct level *file)
{
	struct index *index = searcher->export->index;

	if (!index_offer(index, file->inode, file->above->inode, file->name))
		searcher->filled = true;
	if (!searcher->filter[file->inode % FILTER_SIZE])
		return;
	list_for_each_safe(search, &searcher->wanted, struct fs_search, link) {
		if (handle_inode(search->handle) != file->inode)
			continue;

		int fd = open_if_named(searcher->export, search->handle, dir, file->name);

		if (fd != -EACCES && is_elsewhere(fd))
			continue;
		search->result = fd;
		list_remove(&search->link);
		for (const struct level *level = file; level->above; level = level->above)
			index_note(index, level->inode, level->above->inode, level->name);
	}
}

/* The first walk goes on to fill the index, so that a restart costs one walk and not many. */
static bool finished(const struct searcher *searcher)
{
	return searcher->filled && list_empty(&searcher->wanted);
}

static bool changed_since(int fd, const struct timespec *time)
{
	struct stat stat;

	if (fstat(fd, &stat))
		return true;
	if (stat.st_ctim.tv_sec != time->tv_sec)
		return stat.st_ctim.tv_sec > time->tv_sec;
	return !stat.st_ctim.tv_nsec || stat.st_ctim.tv_nsec >= time->tv_nsec;
}

static void note_failure(struct searcher *searcher, int error)
{
	if (!is_elsewhere(error))
		searcher->error = error;
}

/* Unlike fstatat(), this never touches a file system that is mounted on @name. */
static int stat_within(int dir, const char *name, struct stat *stat)
{
	int fd = open_within(dir, name, O_PATH);

	if (fd < 0)
		return fd;

	int rc = checked(fstat(fd, stat));

	close(fd);
	return rc;
}

static void walk(struct searcher *searcher, int parent, const struct level *level);

static void visit(struct searcher *searcher, int dir, const struct level *level,
		  const struct dirent *entry)
{
	struct level file = { level, entry->d_name, entry->d_ino, level->depth + 1 };
	bool directory = entry->d_type == DT_DIR;
	struct stat stat;

	if (!strcmp(file.name, ".") || !strcmp(file.name, ".."))
		return;
	/* Only these file systems are known to list true types and inode numbers. */
	if (!searcher->export->quick || directory || entry->d_type == DT_UNKNOWN) {
		int rc = stat_within(dir, file.name, &stat);

		if (rc) {
			note_failure(searcher, rc);
			return;
		}
		file.inode = stat.st_ino;
		directory = S_ISDIR(stat.st_mode);
	}
	consider(searcher, dir, &file);
	if (directory && !finished(searcher))
		walk(searcher, dir, &file);
}

static void walk(struct searcher *searcher, int parent, const struct level *level)
{
	int fd = level->depth > MAX_DEPTH
			 ? -ENAMETOOLONG
			 : open_within(parent, level->name, O_RDONLY | O_DIRECTORY);

	if (fd < 0) {
		note_failure(searcher, fd);
		return;
	}

	DIR *dir = fdopendir(fd);

	if (!dir) {
		searcher->error = -errno;
		close(fd);
		return;
	}
	while (!finished(searcher)) {
		errno = 0;

		const struct dirent *entry = readdir(dir);

		if (!entry) {
			if (errno)
				searcher->error = -errno;
			break;
		}
		visit(searcher, fd, level, entry);
	}
	searcher->disturbed |= changed_since(fd, &searcher->began);
	closedir(dir);
}

static void walk_until_sure(struct searcher *searcher)
{
	const struct level root = { .name = ".", .inode = searcher->export->root_inode };
	uint64_t deadline = clock_now() + WALKS_TIME;

	for (int walks = 1; !list_empty(&searcher->wanted); walks++) {
		clock_gettime(CLOCK_REALTIME_COARSE, &searcher->began);
		searcher->disturbed = false;
		searcher->error = 0;
		walk(searcher, searcher->export->root, &root);
		searcher->filled = true;
		if (!searcher->disturbed || walks == MAX_WALKS ||
		    (walks >= MIN_WALKS && clock_now() > deadline))
			break;
	}
}

/* Settles every search that is waiting, which may be none: an earlier run took this one's. */
static void run_searches(struct work *work)
{
	struct searcher *searcher = container_of(work, struct fs_call, work)->export->searcher;
	struct fs_search *unfound;
	bool buried;

	pthread_mutex_lock(&searcher->lock);
	list_splice(&searcher->wanted, &searcher->waiting);
	pthread_mutex_unlock(&searcher->lock);

	act_as_daemon(searcher->export->fs);
	memset(searcher->filter, 0, sizeof(searcher->filter));
	list_for_each_safe(search, &searcher->wanted, struct fs_search, link) {
		search->result = follow_index(searcher->export, search->handle, &buried);
		if (buried || !is_elsewhere(search->result))
			list_remove(&search->link);
		else
			searcher->filter[handle_inode(search->handle) % FILTER_SIZE] = true;
	}
	walk_until_sure(searcher);
	/* What was last seen behind a closed door may still be there. */
	while ((unfound = list_pop(&searcher->wanted, struct fs_search, link)))
		if (unfound->result != -EACCES)
			unfound->result = searcher->error ? searcher->error : -ESTALE;
}

void search_export(struct loop *loop, struct fs_call *call, void (*done)(struct work *work))
{
	struct searcher *searcher = call->export->searcher;

	pthread_mutex_lock(&searcher->lock);
	list_append(&searcher->waiting, &call->search.link);
	pthread_mutex_unlock(&searcher->lock);
	call->work = (struct work){ .run = run_searches, .done = done, .waits = true };
	work_submit(loop, searcher->queue, &call->work);
}
