/* An NFSv3 client that makes one call at a time, unless it is told not to wait. */
#pragma once

#include "rpc/client.h"
#include "rpc/protocols/mount3.h"
#include "rpc/protocols/nfs3.h"
#include "tests/nfs/server.h"

#include <unistd.h>

struct handle {
	uint32_t len;
	uint8_t data[NFS3_FHSIZE];
};

struct pending {
	struct rpc_call rpc;
	bool done;
};

extern struct handle root;
extern struct rpc_cred caller;
/* How the next connection is made. NFS goes over RDMA unless use_tcp is set. */
extern bool use_tcp, use_ordinary_port;

void connect_client(const struct server *to);
void act_as(uint32_t uid, uint32_t gid);

rpc_bytes bytes_of(const struct handle *handle);
rpc_bytes text_of(const char *text);
struct handle handle_from(const rpc_bytes *bytes);
bool same_handle(const struct handle *a, const struct handle *b);

void send_call(struct pending *call, uint32_t procedure, xdrproc_t encode, void *args);
/* Lets calls go out and replies come in. Returns call->done. */
bool poll_call(struct pending *call);
/* @result begins with a status, and points into the reply until rpc_call_release(). */
nfsstat3 await_call(struct pending *call, xdrproc_t decode, void *result);
/* Both in one. @result lasts until the next call. */
nfsstat3 call_nfs(uint32_t procedure, xdrproc_t encode, void *args, xdrproc_t decode, void *result);
#define CALL(procedure, args_type, args, result_type, result)                                      \
	call_nfs(NFSPROC3_##procedure, XDR_PROC(xdr_##args_type), args,                            \
		 XDR_PROC(xdr_##result_type), result)

void call_mount(uint32_t procedure, const char *path, xdrproc_t decode, void *result);
mountstat3 mount_path(const char *path, struct handle *handle);

/* Results that may be NULL are optional. */
nfsstat3 do_getattr(const struct handle *file, fattr3 *attributes);
nfsstat3 do_setattr(const struct handle *file, const sattr3 *attributes);
nfsstat3 do_lookup(const struct handle *dir, const char *name, struct handle *found);
/* The handle at @path below the root, which must exist. */
struct handle find(const char *path);
uint32_t do_access(const struct handle *file, uint32_t asked);
nfsstat3 do_read(const struct handle *file, uint64_t offset, uint32_t count, READ3resok *result);
bool reads_as(const struct handle *file, const char *text);
WRITE3args write_args(const struct handle *file, uint64_t offset, const void *data, uint32_t len,
		      stable_how stable);
/* Unstable, at the start. */
nfsstat3 do_write(const struct handle *file, const char *text);
nfsstat3 do_commit(const struct handle *file, uint64_t *verifier);
nfsstat3 do_create_how(const struct handle *dir, const char *name, const createhow3 *how,
		       struct handle *made);
nfsstat3 do_create(const struct handle *dir, const char *name, mode_t mode, struct handle *made);
nfsstat3 do_mkdir(const struct handle *dir, const char *name);
nfsstat3 do_symlink(const struct handle *dir, const char *name, const char *target);
nfsstat3 do_remove(const struct handle *dir, const char *name);
nfsstat3 do_rmdir(const struct handle *dir, const char *name);
nfsstat3 do_rename(const struct handle *from, const char *old, const struct handle *to,
		   const char *new);
nfsstat3 do_link(const struct handle *file, const struct handle *dir, const char *name);
