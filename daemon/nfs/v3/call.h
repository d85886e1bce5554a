/*
 * What the procedures share: a call's state, and the way between NFSv3's types and ours. Most
 * results begin with the same attributes whether they succeed or fail, so those are set once.
 */
#pragma once

#include "daemon/nfs/fs/operations.h"
#include "rpc/protocols/nfs3.h"

/* Lives in the request's scratch. */
struct nfs3_call {
	struct fs_call fs;
	uint64_t fsid;
	union {
		rpc_bytes handle;
		diropargs3 where;
		SETATTR3args setattr;
		ACCESS3args access;
		READ3args read;
		WRITE3args write;
		CREATE3args create;
		MKDIR3args mkdir;
		SYMLINK3args symlink;
		MKNOD3args mknod;
		RENAME3args rename;
		LINK3args link;
		READDIR3args readdir;
		READDIRPLUS3args readdirplus;
	} args;
	/* What a worker needs or finds, beside the call's files. */
	union {
		uint32_t count;
		uint32_t access;
		struct statfs usage;
	};
};

static inline struct nfs3_call *nfs3_call_in(struct rpc_request *request)
{
	return (struct nfs3_call *)request->scratch;
}

static inline struct nfs3_call *nfs3_call_of(struct fs_call *fs)
{
	return container_of(fs, struct nfs3_call, fs);
}

static inline struct rpc_request *nfs3_request(struct nfs3_call *call)
{
	return container_of(call, struct rpc_request, scratch);
}

/* Decodes into args. On NULL the request has been ended. */
struct nfs3_call *nfs3_decode(struct rpc_request *request, xdrproc_t decode);
/* Begins on @handle. On false, @reply has been called with the reason. */
bool nfs3_begin(struct nfs3_call *call, const rpc_bytes *handle, fs_done *reply);
/* Both of those, for arguments that start with the handle, and then fs_call_run(). */
void nfs3_run(struct rpc_request *request, xdrproc_t decode, fs_work *work, fs_done *reply);
/* Ends the call and its request. */
void nfs3_reply(struct nfs3_call *call, xdrproc_t encode, void *result);

nfsstat3 nfs3_status(const struct nfs3_call *call);
void nfs3_put_fattr(const struct nfs3_call *call, const struct stat *stat, fattr3 *out);
void nfs3_put_attributes(const struct nfs3_call *call, const struct fs_object *object,
			 post_op_attr *out);
void nfs3_put_wcc(const struct nfs3_call *call, const struct fs_object *object, wcc_data *out);
struct fs_attributes nfs3_take_sattr(const sattr3 *in);

static inline rpc_bytes nfs3_handle(const struct fs_handle *handle)
{
	return (rpc_bytes){ handle->data, handle->len };
}

/* The reply to SETATTR, REMOVE and RMDIR. */
fs_done nfs3_reply_wcc;

rpc_handler nfs3_getattr, nfs3_setattr, nfs3_access, nfs3_fsstat, nfs3_fsinfo, nfs3_pathconf;
rpc_handler nfs3_read, nfs3_write, nfs3_commit, nfs3_readlink;
rpc_handler nfs3_lookup, nfs3_create, nfs3_mkdir, nfs3_symlink, nfs3_mknod;
rpc_handler nfs3_remove, nfs3_rename, nfs3_link;
rpc_handler nfs3_readdir, nfs3_readdirplus;
