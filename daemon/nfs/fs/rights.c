#include "daemon/nfs/fs/rights.h"

#include "daemon/nfs/fs/identity.h"
#include "daemon/nfs/fs/object.h"
#include "daemon/nfs/fs/syscalls.h"
#include "daemon/nfs/fs/view.h"
#include "xprt/base/log.h"

/* Returns CACHE_CALLERS if @caller has no slot. */
static unsigned int slot_of(const struct fs_file *file, uint64_t caller)
{
	for (unsigned int i = 0; i < MIN(file->rights_count, CACHE_CALLERS); i++)
		if (file->callers[i] == caller)
			return i;
	return CACHE_CALLERS;
}

bool rights_recall(struct fs_object *object, int mode, bool *allowed)
{
	const struct fs_file *file = object->file;
	const struct fs_call *call = object->call;

	if (file->rights_version != stat_version(&object->stat))
		return false;

	unsigned int slot = slot_of(file, identity_hash(call->export->fs, &call->identity));

	if (slot == CACHE_CALLERS)
		return false;
	*allowed = file->rights[slot].allowed >> mode & 1;
	return file->rights[slot].known >> mode & 1;
}

void rights_remember(const struct fs_object *object)
{
	struct fs_file *file = object->file;
	const struct fs_call *call = object->call;

	if (!object->version || !object->rights.known)
		return;
	if (file->rights_version != object->version) {
		file->rights_version = object->version;
		file->rights_count = 0;
	}

	uint64_t caller = identity_hash(call->export->fs, &call->identity);
	unsigned int slot = slot_of(file, caller);

	if (slot == CACHE_CALLERS) {
		slot = file->rights_count++ % CACHE_CALLERS;
		file->callers[slot] = caller;
		file->rights[slot] = (struct fs_rights){ 0 };
	}
	file->rights[slot].known |= object->rights.known;
	file->rights[slot].allowed &= ~object->rights.known;
	file->rights[slot].allowed |= object->rights.allowed;
}

/* A mount's noexec is about running programs here, and clients run them elsewhere. */
static bool mode_lets_execute(const struct stat *stat, const struct fs_identity *identity)
{
	if (!identity->uid)
		return stat->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
	if (identity->uid == stat->st_uid)
		return stat->st_mode & S_IXUSR;

	bool in_group = identity->gid == stat->st_gid;

	for (uint32_t i = 0; i < identity->group_count; i++)
		in_group |= identity->groups[i] == stat->st_gid;
	return stat->st_mode & (in_group ? S_IXGRP : S_IXOTH);
}

static bool is_refusal(int error)
{
	return error == -EACCES || error == -EPERM || error == -EROFS;
}

int rights_check(struct fs_object *object, int mode)
{
	const struct fs_call *call = object->call;
	int rc = act_as_caller(call);

	if (rc)
		return rc;
	if (mode == X_OK && call->export->noexec && S_ISREG(object->stat.st_mode))
		rc = mode_lets_execute(&object->stat, &call->identity) ? 0 : -EACCES;
	else
		rc = checked(faccessat(object->fd, "", mode, AT_EMPTY_PATH | AT_EACCESS));
	/* A mount can become writable again with no change to the file. */
	if (!rc || rc == -EACCES) {
		object->rights.known |= 1 << mode;
		object->rights.allowed |= !rc << mode;
	}
	return rc;
}

int rights_begin_change(struct fs_call *call)
{
	call->changed = call->rule->writable;
	if (call->changed)
		return 0;
	log_info("refused %s a change: the rule %s of %s is read-only",
		 address_format(call->peer).text, call->rule->text, call->export->path);
	return -EROFS;
}

int rights_check_data(struct fs_object *object, int access)
{
	if (!S_ISREG(object->stat.st_mode))
		return S_ISDIR(object->stat.st_mode) ? -EISDIR : -EINVAL;

	int rc = access == W_OK ? rights_begin_change(object->call) : 0;

	/* The client checked the mode when the file was opened, and it may have changed since. */
	if (rc || object->stat.st_uid == object->call->identity.uid)
		return rc;
	rc = rights_check(object, access);
	/* A client has to read a program to run it. */
	return rc == -EACCES && access == R_OK ? rights_check(object, X_OK) : rc;
}

/* Writing to a device or a pipe happens on the client, and changes nothing here. */
static bool export_forbids(const struct fs_call *call, int mode)
{
	mode_t type = call->object.stat.st_mode;

	return mode & W_OK && !call->rule->writable &&
	       (S_ISREG(type) || S_ISDIR(type) || S_ISLNK(type));
}

bool fs_may_now(struct fs_call *call, int mode, bool *allowed)
{
	*allowed = false;
	return export_forbids(call, mode) || rights_recall(&call->object, mode, allowed);
}

int fs_may(struct fs_call *call, int mode, bool *allowed)
{
	int rc = export_forbids(call, mode) ? -EROFS : rights_check(&call->object, mode);

	*allowed = !rc;
	return is_refusal(rc) ? 0 : rc;
}
