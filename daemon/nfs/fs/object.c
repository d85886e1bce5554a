#include "daemon/nfs/fs/object.h"

#include "daemon/nfs/fs/identity.h"
#include "daemon/nfs/fs/search.h"
#include "daemon/nfs/fs/syscalls.h"
#include "daemon/nfs/fs/view.h"

#include <stdio.h>

/* Longer than a tick of the clock that stamps files, and than a change takes. */
#define SETTLING_TIME (100 * MILLISECOND)
#define SETTLING_TIME_WHOLE_SECONDS (3 * SECOND)

void object_init(struct fs_object *object, struct fs_call *call)
{
	object->handle.len = 0;
	object->has_stat = false;
	object->has_before = false;
	object->owns_fd = false;
	object->needs_sync = false;
	object->fd = -1;
	object->access = 0;
	object->depth = 0;
	object->rights = (struct fs_rights){ 0 };
	object->version = 0;
	object->file = NULL;
	object->call = call;
}

void object_attach(struct fs_object *object, struct fs_file *file)
{
	/* While it is open for writing it cannot be run, so only writes keep it that way. */
	if (!(file->access & W_OK))
		file->used = true;
	file->refs++;
	object->file = file;
	object->fd = file->fd;
	object->access = file->access;
	object->depth = file->depth;
}

void object_detach(struct fs_object *object)
{
	if (object->file)
		file_put(object->file);
	object->file = NULL;
}

/* Whether the root is @depth levels above the directory @fd. Its ancestors are always cached. */
static bool root_is_above(const struct fs_export *export, int fd, unsigned int depth)
{
	char path[PATH_MAX];
	char *end = path;
	struct stat above;

	if (!depth || depth >= sizeof(path) / 3)
		return false;
	while (depth--)
		end = stpcpy(end, "../");

	int top = open_within(fd, path, O_PATH);

	if (top < 0)
		return false;

	bool is_root = !fstat(top, &above) && export_is_root(export, &above);

	close(top);
	return is_root;
}

static bool is_inside(const struct fs_export *export, int fd, const struct stat *stat,
		      unsigned int depth)
{
	return !S_ISDIR(stat->st_mode) || export_is_root(export, stat) ||
	       root_is_above(export, fd, depth);
}

bool object_stat_now(struct fs_object *object)
{
	struct fs_file *file = object->file;

	if (!file || !file->view->export->quick)
		return false;

	const struct fs_loop *home = file->view->home;
	uint64_t moment = 1 + home->loop->arrivals + home->changes;

	if (file->stat_moment != moment) {
		object->has_stat =
			!fstat(file->fd, &file->stat) && file->stat.st_nlink &&
			is_inside(file->view->export, file->fd, &file->stat, file->depth);
		file->stat_moment = object->has_stat ? moment : 0;
		if (!object->has_stat)
			return false;
	}
	object->stat = file->stat;
	object->has_stat = true;
	return true;
}

/* Replaces the directory @fd by its parent. The root of a mount has none. */
static int climb(int *fd, struct stat *stat)
{
	ino_t inode = stat->st_ino;
	dev_t device = stat->st_dev;
	int parent = open_within(*fd, "..", O_PATH);

	if (parent < 0)
		return parent == -EXDEV || parent == -ENOENT ? -ESTALE : parent;
	close(*fd);
	*fd = parent;
	if (fstat(parent, stat))
		return -errno;
	return stat->st_ino == inode && stat->st_dev == device ? -ESTALE : 0;
}

int object_check_inside(struct fs_object *object)
{
	const struct fs_export *export = object->call->export;
	struct stat stat = object->stat;
	int rc = 0;

	act_as_daemon(export->fs);
	if (is_inside(export, object->fd, &stat, object->depth))
		return 0;

	int fd = checked(fcntl(object->fd, F_DUPFD_CLOEXEC, 0));

	if (fd < 0)
		return fd;
	for (object->depth = 0; !export_is_root(export, &stat); object->depth++)
		if ((rc = climb(&fd, &stat)))
			break;
	close(fd);
	/* A directory that even the daemon cannot search leads nowhere. */
	return rc == -EACCES && !object->depth ? 0 : rc;
}

int object_stat(struct fs_object *object)
{
	object->has_stat = !fstat(object->fd, &object->stat);
	return object->has_stat ? 0 : -errno;
}

void object_stat_before(struct fs_object *object)
{
	object->has_before = !fstat(object->fd, &object->before);
}

static int locate(struct fs_object *object)
{
	struct fs_call *call = object->call;

	if (!call->export->index)
		return handle_open(call->export, &object->handle);
	if (call->search.handle == &object->handle)
		return call->search.result;

	int fd = search_index(call->export, &object->handle);

	if (fd == -FS_UNINDEXED)
		call->search.handle = &object->handle;
	return fd;
}

static void own(struct fs_object *object, int fd, int access)
{
	if (object->owns_fd)
		close(object->fd);
	object->owns_fd = true;
	object->fd = fd;
	object->access = access;
}

static int find(struct fs_object *object)
{
	const struct fs_export *export = object->call->export;

	act_as_daemon(export->fs);
	if (object->fd < 0 || export->overlay) {
		int fd = locate(object);

		if (fd < 0)
			return fd;
		if (object->fd < 0)
			own(object, fd, 0);
		else
			close(fd);
	}

	int rc = object_stat(object);

	if (rc == -ENOENT || (!rc && !object->stat.st_nlink))
		rc = -ESTALE;
	if (!rc)
		rc = object_check_inside(object);
	object->has_stat = !rc;
	return rc;
}

/*
 * Two changes in one tick leave the same ctime. So what is learned about a file may be kept only
 * if its last change is far enough back that any other must move the ctime.
 */
static uint64_t stat_settled_version(const struct stat *stat)
{
	uint64_t wait = stat->st_ctim.tv_nsec ? SETTLING_TIME : SETTLING_TIME_WHOLE_SECONDS;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return stat_version(stat) + wait < now.tv_sec * SECOND + now.tv_nsec ? stat_version(stat)
									     : 0;
}

int object_prepare(struct fs_object *object)
{
	int rc = object->has_stat ? 0 : find(object);

	if (!rc && object->call->export->quick)
		object->version = stat_settled_version(&object->stat);
	return rc;
}

int object_adopt(struct fs_object *object, int fd, int access)
{
	own(object, fd, access);

	int rc = object_stat(object);

	if (!rc)
		rc = handle_make(object->call->export, fd, "", &object->stat, &object->handle);
	if (rc)
		object_discard(object);
	return rc;
}

void object_discard(struct fs_object *object)
{
	if (object->owns_fd)
		close(object->fd);
	object_init(object, object->call);
}

struct descriptor_name descriptor_name(int fd)
{
	struct descriptor_name name;

	snprintf(name.text, sizeof(name.text), "%d", fd);
	return name;
}

/* O_NONBLOCK, so that a lease gives -EAGAIN and does not hold a worker. */
static int reopen(const struct fs_object *object, int access)
{
	int flags = access == R_OK ? O_RDONLY : access == W_OK ? O_WRONLY : O_RDWR;

	return checked(openat(object->call->export->fs->descriptors,
			      descriptor_name(object->fd).text, flags | O_NONBLOCK | O_CLOEXEC));
}

/* An owner may use its file whatever the mode. Without root, that takes changing the mode. */
static int reopen_as_owner(const struct fs_object *object, int access)
{
	struct fs_export *export = object->call->export;
	struct descriptor_name name = descriptor_name(object->fd);
	struct stat stat;
	int fd = -EACCES;

	export_lock(export, object->stat.st_ino, object->stat.st_ino);
	if (!fstat(object->fd, &stat) &&
	    !fchmodat(export->fs->descriptors, name.text, stat.st_mode | S_IRUSR | S_IWUSR, 0)) {
		fd = reopen(object, access);
		fchmodat(export->fs->descriptors, name.text, stat.st_mode, 0);
	}
	export_unlock(export, object->stat.st_ino, object->stat.st_ino);
	return fd;
}

int object_reopen(struct fs_object *object, int access)
{
	const struct fs *fs = object->call->export->fs;

	act_as_daemon(fs);

	int fd = reopen(object, access);

	if (fd == -EACCES && S_ISREG(object->stat.st_mode) && object->stat.st_uid == fs->self.uid)
		return reopen_as_owner(object, access);
	return fd;
}

int object_open(struct fs_object *object, int access)
{
	if (!(access & ~object->access))
		return 0;

	/* One descriptor for both, where the daemon may have that. */
	int opened = access | R_OK;
	int fd = object_reopen(object, opened);

	if (fd == -EACCES && opened != access) {
		opened = access;
		fd = object_reopen(object, opened);
	}
	if (fd < 0)
		return fd;
	own(object, fd, opened);
	return 0;
}

void object_sync_later(struct fs_object *object)
{
	const struct fs_export *export = object->call->export;

	object->needs_sync = export->durable;
	if (!export->durable || object->access ||
	    !(S_ISREG(object->stat.st_mode) || S_ISDIR(object->stat.st_mode)))
		return;
	act_as_daemon(export->fs);

	/* If this fails, the whole file system is synced. */
	int fd = reopen(object, R_OK);

	if (fd >= 0)
		own(object, fd, R_OK);
}
