#include "daemon/cli/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/xattr.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

struct destination {
	char path[PATH_MAX];
	char temporary[PATH_MAX +
		       UNIQUE_NAME_SIZE]; /* empty for a device, which is written as is */
	bool exists;
	struct stat old;
};

/* The data goes to the file from the buffer in which it arrived. */
static void write_file(struct work *work)
{
	struct piece *piece = container_of(work, struct piece, work);

	for (uint32_t done = 0; done < piece->data.len && !piece->file_error;) {
		ssize_t written = pwrite(piece->copy->fd, piece->data.data + done,
					 piece->data.len - done, (off_t)(piece->offset + done));

		if (written > 0)
			done += written;
		else
			piece->file_error = written ? errno : ENOSPC;
	}
}

static void file_written(struct work *work)
{
	struct piece *piece = container_of(work, struct piece, work);

	if (piece->file_error)
		piece_fail(piece, piece->copy->local_path, strerror(piece->file_error));
	else
		piece_advance(piece, piece->data.len);
}

static void read_answered(struct rpc_call *call)
{
	struct piece *piece = container_of(call, struct piece, call);
	READ3res results;
	const READ3resok *ok = &results.READ3res_u.ok;

	if (!piece_receive(piece, &nfs_read, &results))
		return;
	piece->data = ok->data;
	if (ok->count != ok->data.len || ok->count > piece->len)
		piece_fail(piece, piece->copy->url.path, "READ returned a wrong count");
	else if (!ok->count)
		piece_fail(piece, piece->copy->url.path,
			   ok->eof ? "it changed during the copy" : "READ returned nothing");
	else
		piece_work(piece, write_file, file_written);
}

static void start_read(struct piece *piece)
{
	READ3args args = { handle_bytes(&piece->copy->file), piece->offset, piece->len };

	piece_call(piece, &nfs_read, &args, piece->len, read_answered);
}

static bool local_failure(const char *path)
{
	return fail("%s: %s", path, strerror(errno));
}

/* As with cp(1), a directory gets the file inside it, and a symbolic link is written through. */
static bool find_destination(struct destination *to, const char *given, const char *name)
{
	struct stat status;
	char path[PATH_MAX];
	bool inside = !stat(given, &status) && S_ISDIR(status.st_mode);

	if (snprintf(path, sizeof(path), inside ? "%s/%s" : "%s", given, name) >= PATH_MAX)
		return fail("%s: %s", given, strerror(ENAMETOOLONG));
	to->exists = !stat(path, &to->old);
	if (!to->exists && errno != ENOENT)
		return local_failure(path);
	if (to->exists && S_ISREG(to->old.st_mode))
		return realpath(path, to->path) || local_failure(path);
	memcpy(to->path, path, sizeof(path));
	return true;
}

/*
 * A third of the time of a write to ext4 goes on reserving its blocks one by one. Elsewhere
 * this could do harm: Btrfs would not compress the file. Any error is left to the writes.
 */
static void preallocate(int fd, uint64_t size)
{
	struct statfs system;

	if (size > MIB && !fstatfs(fd, &system) && system.f_type == EXT4_SUPER_MAGIC &&
	    size / (uint64_t)system.f_bsize < system.f_bavail)
		fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
}

static bool open_destination(struct copy *copy, struct destination *to, mode_t mode)
{
	char name[UNIQUE_NAME_SIZE];

	if (to->exists && !S_ISREG(to->old.st_mode)) {
		copy->fd = open(to->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		return copy->fd >= 0 || local_failure(to->path);
	}
	if (to->exists && euidaccess(to->path, W_OK))
		return local_failure(to->path);
	nfs_unique_name(name, ".rpcrdma-");
	snprintf(to->temporary, sizeof(to->temporary), "%.*s%s",
		 (int)(basename(to->path) - to->path), to->path, name);
	copy->fd = open(to->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			to->exists ? S_IRUSR | S_IWUSR : mode & ACCESSPERMS);
	if (copy->fd < 0)
		return local_failure(to->path);
	preallocate(copy->fd, copy->size);
	return true;
}

/* In a file with an ACL the group's bits are only a mask, so the mode alone would grant more. */
static bool copy_acl(int fd, const char *from)
{
	static char acl[XATTR_SIZE_MAX];
	ssize_t len = getxattr(from, XATTR_NAME_POSIX_ACL_ACCESS, acl, sizeof(acl));

	if (len >= 0)
		return !fsetxattr(fd, XATTR_NAME_POSIX_ACL_ACCESS, acl, (size_t)len, 0);
	/* The new file may have inherited one from its directory. */
	return errno == ENOTSUP ||
	       (errno == ENODATA &&
		(!fremovexattr(fd, XATTR_NAME_POSIX_ACL_ACCESS) || errno == ENODATA));
}

/* The new file has the old one's rights, and is on disk before the old one goes. */
static bool prepare_to_replace(int fd, const struct destination *to)
{
	mode_t mode = to->old.st_mode & ACCESSPERMS;

	/* What one group was allowed must not pass to another. */
	if (fchown(fd, to->old.st_uid, to->old.st_gid) && fchown(fd, -1, to->old.st_gid))
		mode &= ~S_IRWXG;
	else if (!copy_acl(fd, to->path))
		return false;
	return !fchmod(fd, mode) && !fsync(fd);
}

static bool install(struct copy *copy, const struct destination *to)
{
	int fd = copy->fd;

	if (to->exists && !prepare_to_replace(fd, to))
		return local_failure(to->path);
	copy->fd = -1;
	return (!close(fd) && !rename(to->temporary, to->path)) || local_failure(to->path);
}

static bool is_unchanged(struct copy *copy, const struct object *source)
{
	struct object now = *source;
	const fattr3 *before = &source->attributes, *after = &now.attributes;

	if (!nfs_stat(&copy->remote, &now, copy->url.path))
		return false;
	return (NFS3_JOIN(after, size) == copy->size &&
		after->mtime_seconds == before->mtime_seconds &&
		after->mtime_nseconds == before->mtime_nseconds) ||
	       fail("%s: it changed during the copy", copy->url.path);
}

static bool get(struct copy *copy)
{
	struct destination to = { 0 };
	struct object source;

	if (!mount_walk(&copy->remote, copy->url.path, &source))
		return false;
	if (source.attributes.type != NF3REG)
		return fail("%s is not a regular file", copy->url.path);
	copy->file = source.handle;
	copy->size = NFS3_JOIN(&source.attributes, size);
	if (!nfs_transfer_limit(&copy->remote, &copy->file, false, &copy->piece_size) ||
	    !find_destination(&to, copy->local_path, basename(copy->url.path)))
		return false;
	events_catch_signals();
	if (!open_destination(copy, &to, source.attributes.mode))
		return false;

	bool ok = copy_range(copy, 0, copy->size) && is_unchanged(copy, &source);

	if (!*to.temporary || (ok && install(copy, &to)))
		return ok;
	unlink(to.temporary);
	return false;
}

static int run(char **operands)
{
	static struct copy copy = { .start = start_read };

	return copy_close(&copy, copy_open(&copy, operands[0], operands[1]) && get(&copy));
}

const struct command get_command = {
	.name = "get",
	.operands = "URL FILE",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "Copy a file from a server",
	.examples = "  rpcrdma get rdma://server/srv/data/disk.img disk.img\n"
		    "  rpcrdma get tcp://server/srv/data/notes.txt .\n",
	.flags = { copy_flags, remote_flags },
	.run = run,
};
