#include "tests/nfs/client.h"

#include "xprt/engine/provider.h"

#include <limits.h>

#define CALL_TIMEOUT (120 * SECOND)
#define KERNEL_NFS_PORT 2049
#define KERNEL_MOUNT_PORT 20048

struct handle root;
struct rpc_cred caller;
bool use_tcp, use_ordinary_port;

static struct loop *loop;
static struct rpc_client *nfs_client, *mount_client;
static struct pending latest;

static void reconnect(struct rpc_client **client, enum xprt_kind kind, uint16_t port)
{
	struct rpc_client_options options = {
		.addresses[0].v4 = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } },
		.address_count = 1,
		.xprt = { .kind = kind, .privileged_port = !use_ordinary_port },
	};
	char why[256];

	if (kind == XPRT_RDMA)
		options.xprt.provider = provider_choose("iwarp", why, sizeof(why));
	if (*client)
		rpc_client_destroy(*client);
	*client = rpc_client_create(loop, &options);
	REQUIRE(*client);
}

void connect_client(const struct server *to)
{
	bool kernel = setting_is("kernel");

	if (!loop)
		loop = loop_create(NULL);
	REQUIRE(loop);
	if (kernel || use_tcp)
		reconnect(&nfs_client, XPRT_TCP, kernel ? KERNEL_NFS_PORT : to->tcp_port);
	else
		reconnect(&nfs_client, XPRT_RDMA, to->rdma_port);
	reconnect(&mount_client, XPRT_TCP, kernel ? KERNEL_MOUNT_PORT : to->tcp_port);
}

void act_as(uint32_t uid, uint32_t gid)
{
	caller = (struct rpc_cred){ .flavor = AUTH_SYS, .uid = uid, .gid = gid };
}

rpc_bytes bytes_of(const struct handle *handle)
{
	return (rpc_bytes){ handle->data, handle->len };
}

rpc_bytes text_of(const char *text)
{
	return (rpc_bytes){ (const uint8_t *)text, strlen(text) };
}

struct handle handle_from(const rpc_bytes *bytes)
{
	struct handle handle = { .len = bytes->len };

	REQUIRE(bytes->data && bytes->len <= sizeof(handle.data));
	memcpy(handle.data, bytes->data, bytes->len);
	return handle;
}

bool same_handle(const struct handle *a, const struct handle *b)
{
	return a->len == b->len && !memcmp(a->data, b->data, a->len);
}

static void mark_done(struct rpc_call *rpc)
{
	container_of(rpc, struct pending, rpc)->done = true;
}

static void send_to(struct rpc_client *client, struct pending *call, uint32_t program,
		    uint32_t procedure, xdrproc_t encode, void *args)
{
	struct xprt_call *transport = &call->rpc.transport;

	*call = (struct pending){ .rpc = { .header = { 0, program, 3, procedure, caller },
					   .timeout = CALL_TIMEOUT,
					   .done = mark_done } };
	transport->reply_max = 2 * KIB;
	if (program == NFS3_PROGRAM && procedure == NFSPROC3_READ) {
		transport->sinks[0].len = ((const READ3args *)args)->count;
		transport->sink_count = 1;
	} else if (procedure == NFSPROC3_READLINK) {
		transport->reply_max += PATH_MAX;
	} else if (procedure == NFSPROC3_READDIR) {
		transport->reply_max += ((const READDIR3args *)args)->count;
	} else if (procedure == NFSPROC3_READDIRPLUS) {
		transport->reply_max += ((const READDIRPLUS3args *)args)->maxcount;
	}
	REQUIRE(!rpc_client_call(client, &call->rpc, encode, args, 2 * KIB));
}

void send_call(struct pending *call, uint32_t procedure, xdrproc_t encode, void *args)
{
	send_to(nfs_client, call, NFS3_PROGRAM, procedure, encode, args);
}

bool poll_call(struct pending *call)
{
	loop_run_once(loop, false);
	return call->done;
}

nfsstat3 await_call(struct pending *call, xdrproc_t decode, void *result)
{
	while (!call->done)
		loop_run_once(loop, true);
	REQUIRE(!call->rpc.error);
	if (call->rpc.reply.status == RPC_CANTDECODEARGS)
		return NFS3ERR_SERVERFAULT;
	REQUIRE(rpc_call_decode(&call->rpc, decode, result));
	return *(nfsstat3 *)result;
}

static struct pending *next_call(void)
{
	if (latest.done)
		rpc_call_release(&latest.rpc);
	return &latest;
}

nfsstat3 call_nfs(uint32_t procedure, xdrproc_t encode, void *args, xdrproc_t decode, void *result)
{
	send_call(next_call(), procedure, encode, args);
	return await_call(&latest, decode, result);
}

void call_mount(uint32_t procedure, const char *path, xdrproc_t decode, void *result)
{
	rpc_bytes args = text_of(path ? path : "");

	send_to(mount_client, next_call(), MOUNT3_PROGRAM, procedure,
		path ? XDR_PROC(xdr_rpc_bytes) : NULL, &args);
	await_call(&latest, decode, result);
}

mountstat3 mount_path(const char *path, struct handle *handle)
{
	mountres3 result = { .status = MNT3ERR_SERVERFAULT };

	call_mount(MOUNTPROC3_MNT, path, XDR_PROC(xdr_mountres3), &result);
	if (!result.status && handle)
		*handle = handle_from(&result.mountres3_u.ok.handle);
	return result.status;
}

nfsstat3 do_getattr(const struct handle *file, fattr3 *attributes)
{
	rpc_bytes args = bytes_of(file);
	GETATTR3res result = { 0 };
	nfsstat3 status = CALL(GETATTR, rpc_bytes, &args, GETATTR3res, &result);

	if (attributes)
		*attributes = result.GETATTR3res_u.attributes;
	return status;
}

nfsstat3 do_setattr(const struct handle *file, const sattr3 *attributes)
{
	SETATTR3args args = { .object = bytes_of(file), .attributes = *attributes };

	return CALL(SETATTR, SETATTR3args, &args, wccstat3, &(wccstat3){ 0 });
}

static diropargs3 where(const struct handle *dir, const char *name)
{
	return (diropargs3){ bytes_of(dir), text_of(name) };
}

nfsstat3 do_lookup(const struct handle *dir, const char *name, struct handle *found)
{
	diropargs3 args = where(dir, name);
	LOOKUP3res result = { 0 };
	nfsstat3 status = CALL(LOOKUP, diropargs3, &args, LOOKUP3res, &result);

	if (!status && found)
		*found = handle_from(&result.LOOKUP3res_u.ok.object);
	return status;
}

struct handle find(const char *path)
{
	struct handle handle = root;
	char copy[PATH_MAX];
	char *rest = copy;

	snprintf(copy, sizeof(copy), "%s", path);
	for (const char *name; (name = strsep(&rest, "/"));)
		REQUIRE(!do_lookup(&handle, name, &handle));
	return handle;
}

uint32_t do_access(const struct handle *file, uint32_t asked)
{
	ACCESS3args args = { bytes_of(file), asked };
	ACCESS3res result = { 0 };

	REQUIRE(!CALL(ACCESS, ACCESS3args, &args, ACCESS3res, &result));
	return result.ACCESS3res_u.ok.access;
}

nfsstat3 do_read(const struct handle *file, uint64_t offset, uint32_t count, READ3resok *result)
{
	READ3args args = { bytes_of(file), offset, count };
	READ3res whole = { 0 };
	nfsstat3 status = CALL(READ, READ3args, &args, READ3res, &whole);

	if (result)
		*result = whole.READ3res_u.ok;
	return status;
}

bool reads_as(const struct handle *file, const char *text)
{
	READ3resok result;

	return !do_read(file, 0, 4096, &result) && result.eof && result.data.len == strlen(text) &&
	       (!*text || !memcmp(result.data.data, text, result.data.len));
}

WRITE3args write_args(const struct handle *file, uint64_t offset, const void *data, uint32_t len,
		      stable_how stable)
{
	return (WRITE3args){
		bytes_of(file), offset, len, stable, { (void *)data, NULL, len, true }
	};
}

nfsstat3 do_write(const struct handle *file, const char *text)
{
	WRITE3args args = write_args(file, 0, text, strlen(text), UNSTABLE);

	return CALL(WRITE, WRITE3args, &args, WRITE3res, &(WRITE3res){ 0 });
}

nfsstat3 do_commit(const struct handle *file, uint64_t *verifier)
{
	READ3args args = { .file = bytes_of(file) };
	COMMIT3res result = { 0 };
	nfsstat3 status = CALL(COMMIT, READ3args, &args, COMMIT3res, &result);

	if (verifier)
		*verifier = result.COMMIT3res_u.ok.verifier;
	return status;
}

nfsstat3 do_create_how(const struct handle *dir, const char *name, const createhow3 *how,
		       struct handle *made)
{
	CREATE3args args = { where(dir, name), *how };
	CREATE3res result = { 0 };
	nfsstat3 status = CALL(CREATE, CREATE3args, &args, CREATE3res, &result);

	if (!status && made)
		*made = handle_from(&result.CREATE3res_u.ok.object.post_op_fh3_u.handle);
	return status;
}

nfsstat3 do_create(const struct handle *dir, const char *name, mode_t mode, struct handle *made)
{
	return do_create_how(dir, name,
			     &(createhow3){ GUARDED, { { .mode = { TRUE, { mode } } } } }, made);
}

nfsstat3 do_mkdir(const struct handle *dir, const char *name)
{
	MKDIR3args args = { where(dir, name), { .mode = { TRUE, { 0777 } } } };

	return CALL(MKDIR, MKDIR3args, &args, CREATE3res, &(CREATE3res){ 0 });
}

nfsstat3 do_symlink(const struct handle *dir, const char *name, const char *target)
{
	SYMLINK3args args = { .where = where(dir, name),
			      .target = { (uint8_t *)target, NULL, strlen(target), true } };

	return CALL(SYMLINK, SYMLINK3args, &args, CREATE3res, &(CREATE3res){ 0 });
}

nfsstat3 do_remove(const struct handle *dir, const char *name)
{
	diropargs3 args = where(dir, name);

	return CALL(REMOVE, diropargs3, &args, wccstat3, &(wccstat3){ 0 });
}

nfsstat3 do_rmdir(const struct handle *dir, const char *name)
{
	diropargs3 args = where(dir, name);

	return CALL(RMDIR, diropargs3, &args, wccstat3, &(wccstat3){ 0 });
}

nfsstat3 do_rename(const struct handle *from, const char *old, const struct handle *to,
		   const char *new)
{
	RENAME3args args = { where(from, old), where(to, new) };

	return CALL(RENAME, RENAME3args, &args, RENAME3res, &(RENAME3res){ 0 });
}

nfsstat3 do_link(const struct handle *file, const struct handle *dir, const char *name)
{
	LINK3args args = { bytes_of(file), where(dir, name) };

	return CALL(LINK, LINK3args, &args, LINK3res, &(LINK3res){ 0 });
}
