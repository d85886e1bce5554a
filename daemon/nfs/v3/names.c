/* The procedures that find and change the names in a directory. */
#include "daemon/nfs/v3/call.h"

#include <sys/sysmacros.h>

static int do_lookup(struct fs_call *fs)
{
	return fs_lookup(fs, &nfs3_call_of(fs)->args.where.name);
}

static void reply_lookup(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	LOOKUP3res result;
	LOOKUP3resok *ok = &result.LOOKUP3res_u.ok;

	result.status = nfs3_status(call);
	if (fs->error) {
		nfs3_put_attributes(call, &fs->object, &result.LOOKUP3res_u.dir_attributes);
	} else {
		ok->object = nfs3_handle(&fs->other.handle);
		nfs3_put_attributes(call, &fs->other, &ok->attributes);
		nfs3_put_attributes(call, &fs->object, &ok->dir_attributes);
	}
	nfs3_reply(call, XDR_PROC(xdr_LOOKUP3res), &result);
}

void nfs3_lookup(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_decode(request, XDR_PROC(xdr_diropargs3));

	if (!call || !nfs3_begin(call, &call->args.where.dir, reply_lookup))
		return;
	if (fs_lookup_now(&call->fs, &call->args.where.name))
		reply_lookup(&call->fs);
	else
		fs_call_run(&call->fs, do_lookup, reply_lookup);
}

/* The arguments of the four procedures that make a file all begin with where. */
static int make(struct fs_call *fs, struct fs_creation *creation, const sattr3 *attributes)
{
	creation->attributes = nfs3_take_sattr(attributes);
	return fs_make(fs, &nfs3_call_of(fs)->args.where.name, creation);
}

static void reply_made(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	CREATE3res result;
	CREATE3resok *ok = &result.CREATE3res_u.ok;

	result.status = nfs3_status(call);
	if (fs->error) {
		nfs3_put_wcc(call, &fs->object, &result.CREATE3res_u.dir_wcc);
	} else {
		ok->object.present = fs->other.handle.len != 0;
		ok->object.post_op_fh3_u.handle = nfs3_handle(&fs->other.handle);
		nfs3_put_attributes(call, &fs->other, &ok->attributes);
		nfs3_put_wcc(call, &fs->object, &ok->dir_wcc);
	}
	nfs3_reply(call, XDR_PROC(xdr_CREATE3res), &result);
}

static int do_create(struct fs_call *fs)
{
	const createhow3 *how = &nfs3_call_of(fs)->args.create.how;
	struct fs_creation creation = { .type = S_IFREG };

	if (how->mode != EXCLUSIVE) {
		creation.if_exists = how->mode == GUARDED ? FS_FAIL : FS_REUSE;
		return make(fs, &creation, &how->createhow3_u.attributes);
	}
	creation.if_exists = FS_REUSE_IF_SAME;
	creation.verifier = how->createhow3_u.verifier;
	return make(fs, &creation, &(sattr3){ 0 });
}

void nfs3_create(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_CREATE3args), do_create, reply_made);
}

static int do_mkdir(struct fs_call *fs)
{
	struct fs_creation creation = { .type = S_IFDIR };

	return make(fs, &creation, &nfs3_call_of(fs)->args.mkdir.attributes);
}

void nfs3_mkdir(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_MKDIR3args), do_mkdir, reply_made);
}

static int do_symlink(struct fs_call *fs)
{
	const SYMLINK3args *args = &nfs3_call_of(fs)->args.symlink;
	struct fs_creation creation = { .type = S_IFLNK,
					.target = { args->target.data, args->target.len } };

	return make(fs, &creation, &args->attributes);
}

void nfs3_symlink(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_SYMLINK3args), do_symlink, reply_made);
}

static int do_mknod(struct fs_call *fs)
{
	const mknoddata3 *what = &nfs3_call_of(fs)->args.mknod.what;
	const devicedata3 *device = &what->mknoddata3_u.device;
	struct fs_creation creation = { 0 };

	switch (what->type) {
	case NF3CHR:
	case NF3BLK:
		creation.type = what->type == NF3CHR ? S_IFCHR : S_IFBLK;
		creation.device = makedev(device->rdev_major, device->rdev_minor);
		return make(fs, &creation, &device->attributes);
	case NF3SOCK:
	case NF3FIFO:
		creation.type = what->type == NF3SOCK ? S_IFSOCK : S_IFIFO;
		return make(fs, &creation, &what->mknoddata3_u.attributes);
	default:
		return -FS_BAD_TYPE;
	}
}

void nfs3_mknod(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_MKNOD3args), do_mknod, reply_made);
}

static int do_remove(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);

	return fs_remove(fs, &call->args.where.name,
			 nfs3_request(call)->header.procedure == NFSPROC3_RMDIR);
}

void nfs3_remove(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_diropargs3), do_remove, nfs3_reply_wcc);
}

static void run_on_two(struct nfs3_call *call, const rpc_bytes *second, fs_work *work,
		       fs_done *reply)
{
	if (!nfs3_begin(call, &call->args.handle, reply))
		return;
	if (fs_call_add(&call->fs, second))
		reply(&call->fs);
	else
		fs_call_run(&call->fs, work, reply);
}

static int do_rename(struct fs_call *fs)
{
	const RENAME3args *args = &nfs3_call_of(fs)->args.rename;

	return fs_rename(fs, &args->from.name, &args->to.name);
}

static void reply_rename(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	RENAME3res result;

	result.status = nfs3_status(call);
	nfs3_put_wcc(call, &fs->object, &result.from_wcc);
	nfs3_put_wcc(call, &fs->other, &result.to_wcc);
	nfs3_reply(call, XDR_PROC(xdr_RENAME3res), &result);
}

void nfs3_rename(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_decode(request, XDR_PROC(xdr_RENAME3args));

	if (call)
		run_on_two(call, &call->args.rename.to.dir, do_rename, reply_rename);
}

static int do_link(struct fs_call *fs)
{
	return fs_link(fs, &nfs3_call_of(fs)->args.link.link.name);
}

static void reply_link(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	LINK3res result;

	result.status = nfs3_status(call);
	nfs3_put_attributes(call, &fs->object, &result.attributes);
	nfs3_put_wcc(call, &fs->other, &result.dir_wcc);
	nfs3_reply(call, XDR_PROC(xdr_LINK3res), &result);
}

void nfs3_link(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_decode(request, XDR_PROC(xdr_LINK3args));

	if (call)
		run_on_two(call, &call->args.link.link.dir, do_link, reply_link);
}
