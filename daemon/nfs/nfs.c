#include "daemon/nfs/nfs.h"

#include "daemon/nfs/locks/locks.h"
#include "daemon/nfs/mount/mount.h"
#include "daemon/nfs/v3/program.h"
#include "xprt/base/log.h"

#include <errno.h>

struct nfs {
	struct fs *fs;
	struct locks *locks;
	struct rpc_program nfs3;
	struct rpc_program mount;
};

struct nfs *nfs_create(const struct nfs_options *options)
{
	struct nfs *nfs = calloc(1, sizeof(*nfs));

	if (!nfs) {
		log_error("cannot start the file server: %s", strerror(ENOMEM));
		return NULL;
	}
	nfs->fs = fs_create(options->state_dir, options->loops, options->loop_count,
			    options->workers);
	if (!nfs->fs) {
		free(nfs);
		return NULL;
	}
	nfs->locks = locks_create(&(struct locks_options){ .fs = nfs->fs,
							   .loop = options->loops[0],
							   .state_dir = options->state_dir,
							   .grace = options->lock_grace });
	if (!nfs->locks) {
		nfs_destroy(nfs);
		return NULL;
	}
	nfs->nfs3 = nfs3_program(nfs->fs);
	nfs->mount = mount_program(nfs->fs);
	return nfs;
}

bool nfs_set_exports(struct nfs *nfs, const struct export_config *exports, unsigned int count)
{
	return fs_set_exports(nfs->fs, exports, count);
}

void nfs_destroy(struct nfs *nfs)
{
	locks_destroy(nfs->locks);
	fs_destroy(nfs->fs);
	free(nfs);
}

unsigned int nfs_programs(struct nfs *nfs, const struct rpc_program *programs[NFS_MAX_PROGRAMS])
{
	unsigned int count = 0;

	programs[count++] = &nfs->nfs3;
	programs[count++] = &nfs->mount;
	programs[count++] = locks_program(nfs->locks);
	return count;
}
