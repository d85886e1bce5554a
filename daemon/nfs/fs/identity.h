/* Whose rights a worker has. A thread keeps an identity until it is asked for another. */
#pragma once

#include "daemon/nfs/fs/fs.h"

/* Sets fs->self and fs->impersonates, and tells the operator if that is false. */
void identity_setup(struct fs *fs);

/* Who a caller with @cred is under @rule. */
void identity_of_caller(const struct fs *fs, const struct client_rule *rule,
			const struct rpc_cred *cred, struct fs_identity *identity);
/* Never 0. A caller cannot choose two identities that have the same. */
uint64_t identity_hash(const struct fs *fs, const struct fs_identity *identity);

/* On a worker. -EACCES for an id that the kernel cannot take on. */
int act_as_caller(const struct fs_call *call);
void act_as_daemon(const struct fs *fs);
