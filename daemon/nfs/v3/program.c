#include "daemon/nfs/v3/program.h"

#include "daemon/nfs/v3/call.h"

static const struct rpc_procedure procedures[NFS3_PROCEDURES] = {
	[NFSPROC3_NULL] = { "NULL", .handle = rpc_null },
	[NFSPROC3_GETATTR] = { "GETATTR", .handle = nfs3_getattr },
	[NFSPROC3_SETATTR] = { "SETATTR", nfs3_setattr, .replayed = true },
	[NFSPROC3_LOOKUP] = { "LOOKUP", .handle = nfs3_lookup },
	[NFSPROC3_ACCESS] = { "ACCESS", .handle = nfs3_access },
	[NFSPROC3_READLINK] = { "READLINK", .handle = nfs3_readlink },
	[NFSPROC3_READ] = { "READ", .handle = nfs3_read },
	/* A first copy that is still queued could otherwise land on top of later writes. */
	[NFSPROC3_WRITE] = { "WRITE", nfs3_write, .replayed = true },
	[NFSPROC3_CREATE] = { "CREATE", nfs3_create, .replayed = true },
	[NFSPROC3_MKDIR] = { "MKDIR", nfs3_mkdir, .replayed = true },
	[NFSPROC3_SYMLINK] = { "SYMLINK", nfs3_symlink, .replayed = true },
	[NFSPROC3_MKNOD] = { "MKNOD", nfs3_mknod, .replayed = true },
	[NFSPROC3_REMOVE] = { "REMOVE", nfs3_remove, .replayed = true },
	[NFSPROC3_RMDIR] = { "RMDIR", nfs3_remove, .replayed = true },
	[NFSPROC3_RENAME] = { "RENAME", nfs3_rename, .replayed = true },
	[NFSPROC3_LINK] = { "LINK", nfs3_link, .replayed = true },
	[NFSPROC3_READDIR] = { "READDIR", .handle = nfs3_readdir },
	[NFSPROC3_READDIRPLUS] = { "READDIRPLUS", .handle = nfs3_readdirplus },
	[NFSPROC3_FSSTAT] = { "FSSTAT", .handle = nfs3_fsstat },
	[NFSPROC3_FSINFO] = { "FSINFO", .handle = nfs3_fsinfo },
	[NFSPROC3_PATHCONF] = { "PATHCONF", .handle = nfs3_pathconf },
	[NFSPROC3_COMMIT] = { "COMMIT", .handle = nfs3_commit },
};

struct rpc_program nfs3_program(struct fs *fs)
{
	return (struct rpc_program){
		.name = "nfs",
		.number = NFS3_PROGRAM,
		.version = NFS3_VERSION,
		.procedures = procedures,
		.procedure_count = NFS3_PROCEDURES,
		.context = fs,
	};
}
