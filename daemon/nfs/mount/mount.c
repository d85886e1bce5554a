/* No list of mounts is kept: clients do not keep one true, and nothing depends on it. */
#include "daemon/nfs/mount/mount.h"

#include "config/host.h"
#include "daemon/nfs/fs/operations.h"
#include "rpc/protocols/mount3.h"

#include <assert.h>
#include <errno.h>

/* Lives in the request's scratch. */
struct mount_call {
	struct fs_call fs;
	rpc_bytes path;
};

static_assert(sizeof(struct mount_call) <= RPC_SCRATCH_SIZE, "a call lives in its request");

static mountstat3 status_of(int error)
{
	switch (-error) {
	case 0:
		return MNT3_OK;
	case ENOENT:
	case ESTALE:
	case ELOOP:
		return MNT3ERR_NOENT;
	case EPERM:
	case EACCES:
		return MNT3ERR_ACCES;
	case ENOTDIR:
		return MNT3ERR_NOTDIR;
	case EINVAL:
		return MNT3ERR_INVAL;
	case ENAMETOOLONG:
		return MNT3ERR_NAMETOOLONG;
	default:
		return MNT3ERR_IO;
	}
}

static bool_t encode_mounted(XDR *xdr, const struct fs_call *fs)
{
	const struct fs_handle *handle = &fs->other.handle;
	mountres3 result = { status_of(fs->error), { { { handle->data, handle->len }, 1 } } };
	u_int flavor = AUTH_SYS;

	return xdr_mountres3(xdr, &result) && (fs->error || xdr_u_int(xdr, &flavor));
}

static void reply_mounted(struct fs_call *fs)
{
	struct rpc_request *request = container_of(fs, struct rpc_request, scratch);

	request->failed = fs->error;
	fs_call_end(fs);
	rpc_reply(request, XDR_PROC(encode_mounted), fs);
}

static int find_directory(struct fs_call *fs)
{
	return fs_lookup_path(fs, &container_of(fs, struct mount_call, fs)->path);
}

static void mount_directory(struct rpc_request *request)
{
	struct mount_call *call = (struct mount_call *)request->scratch;

	if (!rpc_decode(request, XDR_PROC(xdr_rpc_bytes), &call->path))
		return;
	if (fs_call_begin_path(&call->fs, request->context, request, &call->path))
		reply_mounted(&call->fs);
	else
		fs_call_run(&call->fs, find_directory, reply_mounted);
}

static void list_mounts(struct rpc_request *request)
{
	rpc_reply(request, XDR_PROC(xdr_next_mount3), &(next_mount3){ .follows = FALSE });
}

struct export_list {
	const struct sockaddr *peer;
	struct rpc_stream stream;
	bool fits;
};

/* NULL ends a list. */
static void add_name(struct export_list *list, const char *name)
{
	next_name3 next = { name != NULL, { { (const uint8_t *)name, name ? strlen(name) : 0 } } };

	list->fits = list->fits && xdr_next_name3(&list->stream.xdr, &next);
}

/* Another host learns only of the exports that it may mount. */
static void add_export(const char *path, const struct client_rules *rules, void *arg)
{
	struct export_list *list = arg;

	if (strlen(path) > MNTPATHLEN ||
	    !(host_has_address(list->peer) || client_rules_match(rules, list->peer)))
		return;
	add_name(list, path);
	for (unsigned int i = 0; i < rules->count; i++)
		add_name(list, rules->rules[i].text);
	add_name(list, NULL);
}

static void reply_exports(struct rpc_request *request)
{
	struct export_list list = { .peer = &request->transport->xprt->peer.any, .fits = true };
	struct span room = { request->buf->data, request->buf, MESSAGE_MAX_PAYLOAD, false };
	struct message encoded;

	rpc_stream_encode(&list.stream, &room, &encoded);
	fs_visit_exports(request->context, request->server->loop, add_export, &list);
	add_name(&list, NULL);
	rpc_stream_finish(&list.stream);
	if (list.fits)
		rpc_reply(request, XDR_PROC(rpc_encode_span), &encoded.spans[0]);
	else
		rpc_refuse(request, RPC_SYSTEMERROR);
}

static void list_exports(struct rpc_request *request)
{
	rpc_reserve(request, MESSAGE_MAX_PAYLOAD, reply_exports);
}

static const struct rpc_procedure procedures[MOUNT3_PROCEDURES] = {
	[MOUNTPROC3_NULL] = { "NULL", .handle = rpc_null },
	[MOUNTPROC3_MNT] = { "MNT", .handle = mount_directory },
	[MOUNTPROC3_DUMP] = { "DUMP", .handle = list_mounts },
	[MOUNTPROC3_UMNT] = { "UMNT", .handle = rpc_null },
	[MOUNTPROC3_UMNTALL] = { "UMNTALL", .handle = rpc_null },
	[MOUNTPROC3_EXPORT] = { "EXPORT", .handle = list_exports },
};

struct rpc_program mount_program(struct fs *fs)
{
	return (struct rpc_program){
		.name = "mountd",
		.number = MOUNT3_PROGRAM,
		.version = MOUNT3_VERSION,
		.tcp_only = true,
		.procedures = procedures,
		.procedure_count = MOUNT3_PROCEDURES,
		.context = fs,
	};
}
