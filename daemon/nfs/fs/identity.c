#include "daemon/nfs/fs/identity.h"

#include "daemon/nfs/fs/export.h"
#include "daemon/nfs/fs/syscalls.h"
#include "xprt/base/log.h"

#include <linux/capability.h>
#include <sys/fsuid.h>

/* glibc's setgroups() would change every thread. */
#ifdef SYS_setgroups32
#define SYS_SETGROUPS SYS_setgroups32
#else
#define SYS_SETGROUPS SYS_setgroups
#endif

#define NO_ID UINT32_MAX

/* A new thread has the identity of the one that started it, so nothing is known at first. */
static _Thread_local struct fs_identity worn = { NO_ID, NO_ID, NO_ID, { 0 } };
static _Thread_local enum {
	QUOTAS_UNKNOWN,
	QUOTAS_BIND,
	QUOTAS_LIFTED
} quotas;

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];
};

static int get_capabilities(struct capabilities *capabilities)
{
	*capabilities = (struct capabilities){ .header.version = _LINUX_CAPABILITY_VERSION_3 };
	return checked(syscall(SYS_capget, &capabilities->header, capabilities->data));
}

/* In a user namespace, even root may be denied setgroups(). */
static bool can_impersonate(void)
{
	struct capabilities capabilities;

	if (geteuid() || get_capabilities(&capabilities) ||
	    !(capabilities.data[0].effective & CAP_TO_MASK(CAP_SETUID)))
		return false;
	/* The kernel checks the right before the count. */
	return checked(syscall(SYS_SETGROUPS, -1, NULL)) == -EINVAL;
}

void identity_setup(struct fs *fs)
{
	fs->self = (struct fs_identity){ .uid = geteuid(), .gid = getegid() };
	fs->impersonates = can_impersonate();
	if (!fs->impersonates)
		log_warning(
			"%s, so the daemon acts only as itself: every client that is admitted has "
			"the rights of uid %u",
			fs->self.uid ? "not running as root" : "not allowed to change ids",
			fs->self.uid);
}

static uint32_t squash(const struct client_rule *rule, uint32_t id, uint32_t anonymous)
{
	return id == NO_ID || (!id && rule->root_squash) ? anonymous : id;
}

void identity_of_caller(const struct fs *fs, const struct client_rule *rule,
			const struct rpc_cred *cred, struct fs_identity *identity)
{
	identity->group_count = 0;
	if (!fs->impersonates) {
		identity->uid = fs->self.uid;
		identity->gid = fs->self.gid;
	} else if (rule->all_squash || cred->flavor != AUTH_SYS) {
		identity->uid = rule->anon_uid;
		identity->gid = rule->anon_gid;
	} else {
		identity->uid = squash(rule, cred->uid, rule->anon_uid);
		identity->gid = squash(rule, cred->gid, rule->anon_gid);
		identity->group_count = cred->group_count;
		for (uint32_t i = 0; i < cred->group_count; i++)
			identity->groups[i] = squash(rule, cred->groups[i], rule->anon_gid);
	}
}

static size_t groups_size(const struct fs_identity *identity)
{
	return identity->group_count * sizeof(identity->groups[0]);
}

uint64_t identity_hash(const struct fs *fs, const struct fs_identity *identity)
{
	size_t len = offsetof(struct fs_identity, groups) + groups_size(identity);

	return key_hash(&fs->key, identity, len) | 1;
}

/* These two calls report no errors: they return the id that was in force. */
static bool wear_id(int (*set)(uint32_t id), uint32_t *current, uint32_t id)
{
	if (*current != id) {
		set(id);
		*current = (uint32_t)set(NO_ID);
	}
	return *current == id;
}

static bool wear_groups(const struct fs_identity *identity)
{
	if (worn.group_count == identity->group_count &&
	    !memcmp(worn.groups, identity->groups, groups_size(identity)))
		return true;
	if (syscall(SYS_SETGROUPS, identity->group_count, identity->groups))
		return false;
	worn.group_count = identity->group_count;
	memcpy(worn.groups, identity->groups, groups_size(identity));
	return true;
}

/* setfsuid() drops every right over files but the one to exceed quotas and reserved blocks. */
static bool bind_quotas(bool bind)
{
	const uint32_t right = CAP_TO_MASK(CAP_SYS_RESOURCE);
	struct capabilities capabilities;

	if (quotas == (bind ? QUOTAS_BIND : QUOTAS_LIFTED))
		return true;
	if (get_capabilities(&capabilities))
		return false;
	capabilities.data[0].effective &= ~right;
	if (!bind)
		capabilities.data[0].effective |= capabilities.data[0].permitted & right;
	if (syscall(SYS_capset, &capabilities.header, capabilities.data))
		return false;
	quotas = bind ? QUOTAS_BIND : QUOTAS_LIFTED;
	return true;
}

int act_as_caller(const struct fs_call *call)
{
	const struct fs_identity *identity = &call->identity;

	if (!call->export->fs->impersonates)
		return 0;
	if (wear_groups(identity) && wear_id(setfsgid, &worn.gid, identity->gid) &&
	    wear_id(setfsuid, &worn.uid, identity->uid) && bind_quotas(identity->uid != 0))
		return 0;
	log_warning("%s: cannot act as uid %u, gid %u and their groups; map them in the daemon's "
		    "user namespace",
		    call->export->path, identity->uid, identity->gid);
	return -EACCES;
}

void act_as_daemon(const struct fs *fs)
{
	if (fs->impersonates)
		wear_id(setfsuid, &worn.uid, 0);
}
