/* Making files of every type. */
#include "daemon/nfs/fs/attributes.h"
#include "daemon/nfs/fs/export.h"
#include "daemon/nfs/fs/index.h"
#include "daemon/nfs/fs/names.h"
#include "daemon/nfs/fs/object.h"
#include "daemon/nfs/fs/syscalls.h"

static const struct fs_attributes no_attributes = {
	.uid = (uid_t)-1,
	.gid = (gid_t)-1,
	.times = { { .tv_nsec = UTIME_OMIT }, { .tv_nsec = UTIME_OMIT } },
};

/*
 * An exclusive creation leaves half of its verifier in each of two times. Some file systems end in
 * 2038, so the top bit goes into the nanoseconds.
 */
static struct timespec verifier_time(uint32_t half)
{
	return (struct timespec){ half & INT32_MAX, (long)((1 + (half >> 31)) * MILLISECOND) };
}

static bool time_holds(const struct timespec *time, uint32_t half)
{
	struct timespec expected = verifier_time(half);

	return time->tv_sec == expected.tv_sec &&
	       (time->tv_nsec == expected.tv_nsec || !time->tv_nsec);
}

static bool made_with(const struct stat *stat, uint64_t verifier)
{
	return time_holds(&stat->st_mtim, verifier >> 32) && time_holds(&stat->st_atim, verifier) &&
	       !stat->st_size;
}

static int make_symlink(int dir, const char *name, const rpc_bytes *target)
{
	char text[PATH_MAX];

	if (target->len >= sizeof(text))
		return -ENAMETOOLONG;
	if (!target->len || memchr(target->data, '\0', target->len))
		return -EINVAL;
	*(char *)mempcpy(text, target->data, target->len) = '\0';
	return checked(symlinkat(text, dir, name));
}

/* Returns a descriptor for a regular file, and 0 for the rest. */
static int make_node(int dir, const char *name, const struct fs_creation *creation)
{
	mode_t mode = creation->type == S_IFDIR ? S_IRWXU : S_IRUSR | S_IWUSR;

	if (creation->attributes.has_mode)
		mode = creation->attributes.mode;
	switch (creation->type) {
	case S_IFREG:
		return checked(openat(dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
	case S_IFDIR:
		return checked(mkdirat(dir, name, mode));
	case S_IFLNK:
		return make_symlink(dir, name, &creation->target);
	default:
		return checked(mknodat(dir, name, creation->type | mode, creation->device));
	}
}

/*
 * What making it has not set. Only root chooses the owner; the mode is the default ACL's to
 * mask.
 */
static struct fs_attributes remaining(const struct fs_call *call,
				      const struct fs_creation *creation)
{
	struct fs_attributes attributes = creation->attributes;

	attributes.has_mode = false;
	attributes.has_size &= creation->type == S_IFREG && attributes.size;
	if (call->identity.uid) {
		attributes.uid = (uid_t)-1;
		attributes.gid = (gid_t)-1;
	}
	if (creation->if_exists == FS_REUSE_IF_SAME) {
		attributes.times[0] = verifier_time(creation->verifier);
		attributes.times[1] = verifier_time(creation->verifier >> 32);
	}
	return attributes;
}

static int reuse(struct fs_object *file, const struct fs_creation *creation)
{
	struct fs_attributes attributes = no_attributes;

	if (!S_ISREG(file->stat.st_mode) || (creation->if_exists == FS_REUSE_IF_SAME &&
					     !made_with(&file->stat, creation->verifier)))
		return -EEXIST;
	/* The call that made it may not have got as far as its sync. */
	object_sync_later(file);
	attributes.has_size = creation->attributes.has_size;
	attributes.size = creation->attributes.size;
	return attributes.has_size ? attributes_set(file, &attributes, NULL) : 0;
}

static int complete(struct fs_object *file, const struct fs_attributes *attributes)
{
	/* Syncing the directory covers the rest, which have nothing but an inode. */
	if (S_ISREG(file->stat.st_mode) || S_ISDIR(file->stat.st_mode))
		object_sync_later(file);
	return attributes_set_any(attributes) ? attributes_set(file, attributes, NULL) : 0;
}

int fs_make(struct fs_call *call, const rpc_bytes *name, const struct fs_creation *creation)
{
	struct fs_attributes attributes = remaining(call, creation);
	struct fs_object *dir = &call->object;
	struct fs_object *file = &call->other;
	struct name parsed;
	int rc = name_parse(dir, name, &parsed);

	if (!rc && name_is_dots(parsed.text))
		rc = -EEXIST;
	if (rc || (rc = names_begin_change(dir, dir)))
		return rc;

	int made = make_node(dir->fd, parsed.text, creation);

	if (made >= 0 && creation->type == S_IFREG)
		rc = object_adopt(file, made, R_OK | W_OK);
	else if (made >= 0 || (made == -EEXIST && creation->if_exists != FS_FAIL))
		rc = name_open(dir, parsed.text, file);
	else
		rc = made;
	names_end_change(dir, dir);
	if (rc)
		return made >= 0 && !attributes_set_any(&attributes) ? 0 : rc;
	index_note(call->export->index, file->stat.st_ino, dir->stat.st_ino, parsed.text);
	return made >= 0 ? complete(file, &attributes) : reuse(file, creation);
}
