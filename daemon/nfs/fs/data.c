/* The contents of files. */
#include "daemon/nfs/fs/identity.h"
#include "daemon/nfs/fs/object.h"
#include "daemon/nfs/fs/rights.h"
#include "daemon/nfs/fs/syscalls.h"
#include "daemon/nfs/fs/view.h"

#include <sys/uio.h>

static int open_data(struct fs_object *object, int access)
{
	int rc = rights_check_data(object, access);

	return rc ? rc : object_open(object, access);
}

int fs_open_private(struct fs_call *call, int access)
{
	int rc = rights_check_data(&call->object, access & W_OK ? W_OK : R_OK);

	return rc ? rc : object_reopen(&call->object, access);
}

static uint32_t clamp_to_size(const struct stat *stat, uint64_t offset, uint32_t count)
{
	uint64_t size = stat->st_size;

	return offset < size ? MIN(count, size - offset) : 0;
}

bool fs_read_now(struct fs_call *call, uint64_t offset, uint32_t *count, struct buf *to)
{
	struct fs_object *object = &call->object;
	bool allowed = false;

	if (!(object->access & R_OK) || !object_stat_now(object) || !S_ISREG(object->stat.st_mode))
		return false;
	if (object->stat.st_uid != call->identity.uid &&
	    !(rights_recall(object, R_OK, &allowed) && allowed))
		return false;

	struct iovec data = { to->data, clamp_to_size(&object->stat, offset, *count) };
	int flags = call->export->resident ? 0 : RWF_NOWAIT;

	if (data.iov_len &&
	    preadv2(object->fd, &data, 1, (off_t)offset, flags) != (ssize_t)data.iov_len) {
		call->waits = true;
		return false;
	}
	*count = data.iov_len;
	return true;
}

static int read_some(int fd, off_t offset, uint32_t done, uint32_t count, struct buf *to)
{
	if (to->data)
		return checked(pread(fd, to->data + done, count - done, offset));

	int moved =
		checked(splice(fd, &offset, to->pipe[1], NULL, count - done, SPLICE_F_NONBLOCK));

	to->piped += MAX(moved, 0);
	return moved;
}

int fs_read(struct fs_call *call, uint64_t offset, uint32_t *count, struct buf *to)
{
	struct fs_object *object = &call->object;
	uint32_t wanted = clamp_to_size(&object->stat, offset, *count);
	int rc = open_data(object, R_OK);

	if (rc)
		return rc;
	for (*count = 0; *count < wanted; *count += rc) {
		rc = read_some(object->fd, (off_t)(offset + *count), *count, wanted, to);
		if (!rc) /* it has been truncated */
			return object_stat(object);
		if (rc < 0)
			return *count ? 0 : rc;
	}
	return 0;
}

static int write_all(int fd, uint64_t offset, uint32_t *count, const uint8_t *data)
{
	uint32_t wanted = *count;
	int rc = 0;

	for (*count = 0; *count < wanted; *count += rc) {
		rc = checked(pwrite(fd, data + *count, wanted - *count, (off_t)(offset + *count)));
		if (rc <= 0)
			return *count ? 0 : rc ? rc : -EIO;
	}
	return 0;
}

int fs_write(struct fs_call *call, uint64_t offset, uint32_t *count, const void *data, bool stable)
{
	struct fs_object *object = &call->object;
	int rc = open_data(object, W_OK);

	/* As the caller, so that set-id bits are cleared and quotas bind. */
	if (rc || (rc = act_as_caller(call)))
		return rc;
	if (offset > (uint64_t)INT64_MAX - *count)
		return -EFBIG;
	call->verifier = atomic_load(&call->export->fs->verifier);
	call->stable = stable;
	call->wrote = true;
	rc = write_all(object->fd, offset, count, data);
	object->has_stat = false;
	if (!call->export->quick)
		object_stat(object);
	if (stable)
		object_sync_later(object);
	return rc;
}

int fs_commit(struct fs_call *call)
{
	int rc = rights_check_data(&call->object, W_OK);

	if (rc)
		return rc;
	call->stable = true;
	object_sync_later(&call->object);
	return 0;
}

int fs_read_link(struct fs_call *call, void *target, uint32_t *len)
{
	if (!S_ISLNK(call->object.stat.st_mode))
		return -EINVAL;

	int rc = checked(readlinkat(call->object.fd, "", target, PATH_MAX));

	*len = MAX(rc, 0);
	return MIN(rc, 0);
}
