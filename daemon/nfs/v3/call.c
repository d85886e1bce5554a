#include "daemon/nfs/v3/call.h"

#include <assert.h>
#include <errno.h>
#include <sys/sysmacros.h>

static_assert(sizeof(struct nfs3_call) <= RPC_SCRATCH_SIZE, "a call lives in its request");

struct nfs3_call *nfs3_decode(struct rpc_request *request, xdrproc_t decode)
{
	struct nfs3_call *call = nfs3_call_in(request);

	return rpc_decode(request, decode, &call->args) ? call : NULL;
}

bool nfs3_begin(struct nfs3_call *call, const rpc_bytes *handle, fs_done *reply)
{
	struct rpc_request *request = nfs3_request(call);

	if (fs_call_begin(&call->fs, request->context, request, handle)) {
		reply(&call->fs);
		return false;
	}
	call->fsid = fs_export_id(call->fs.export);
	return true;
}

void nfs3_run(struct rpc_request *request, xdrproc_t decode, fs_work *work, fs_done *reply)
{
	struct nfs3_call *call = nfs3_decode(request, decode);

	if (call && nfs3_begin(call, &call->args.handle, reply))
		fs_call_run(&call->fs, work, reply);
}

void nfs3_reply(struct nfs3_call *call, xdrproc_t encode, void *result)
{
	struct rpc_request *request = nfs3_request(call);

	request->failed = call->fs.error;
	fs_call_end(&call->fs);
	rpc_reply(request, encode, result);
}

static const struct {
	int error;
	nfsstat3 status;
} statuses[] = {
	{ 0, NFS3_OK },
	{ ENOENT, NFS3ERR_NOENT },
	{ EPERM, NFS3ERR_PERM },
	{ ENXIO, NFS3ERR_NXIO },
	{ EACCES, NFS3ERR_ACCES },
	{ EBUSY, NFS3ERR_ACCES }, /* a mount point */
	{ EEXIST, NFS3ERR_EXIST },
	{ EXDEV, NFS3ERR_XDEV },
	{ ENODEV, NFS3ERR_NODEV },
	{ ENOTDIR, NFS3ERR_NOTDIR },
	{ EISDIR, NFS3ERR_ISDIR },
	{ EINVAL, NFS3ERR_INVAL },
	{ EFBIG, NFS3ERR_FBIG },
	{ ENOSPC, NFS3ERR_NOSPC },
	{ EROFS, NFS3ERR_ROFS },
	{ EMLINK, NFS3ERR_MLINK },
	{ ENAMETOOLONG, NFS3ERR_NAMETOOLONG },
	{ ENOTEMPTY, NFS3ERR_NOTEMPTY },
	{ EDQUOT, NFS3ERR_DQUOT },
	{ ESTALE, NFS3ERR_STALE },
	{ EOPNOTSUPP, NFS3ERR_NOTSUPP },
	{ EAGAIN, NFS3ERR_JUKEBOX },
	{ ENOMEM, NFS3ERR_JUKEBOX },
	{ EMFILE, NFS3ERR_JUKEBOX },
	{ ENFILE, NFS3ERR_JUKEBOX },
	{ ETIMEDOUT, NFS3ERR_JUKEBOX },
	{ FS_BAD_HANDLE, NFS3ERR_BADHANDLE },
	{ FS_BAD_COOKIE, NFS3ERR_BAD_COOKIE },
	{ FS_BAD_TYPE, NFS3ERR_BADTYPE },
	{ FS_CHANGED, NFS3ERR_NOT_SYNC },
	{ FS_TOO_SMALL, NFS3ERR_TOOSMALL },
};

nfsstat3 nfs3_status(const struct nfs3_call *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		if (statuses[i].error == -call->fs.error)
			return statuses[i].status;
	return NFS3ERR_IO;
}

static ftype3 type_of(mode_t mode)
{
	switch (mode & S_IFMT) {
	case S_IFDIR:
		return NF3DIR;
	case S_IFBLK:
		return NF3BLK;
	case S_IFCHR:
		return NF3CHR;
	case S_IFLNK:
		return NF3LNK;
	case S_IFSOCK:
		return NF3SOCK;
	case S_IFIFO:
		return NF3FIFO;
	default:
		return NF3REG;
	}
}

void nfs3_put_fattr(const struct nfs3_call *call, const struct stat *stat, fattr3 *out)
{
	uint64_t used = (uint64_t)stat->st_blocks * S_BLKSIZE;

	*out = (fattr3){
		.type = type_of(stat->st_mode),
		.mode = stat->st_mode & ALLPERMS,
		.nlink = stat->st_nlink,
		.uid = stat->st_uid,
		.gid = stat->st_gid,
		.size_high = (uint64_t)stat->st_size >> 32,
		.size_low = stat->st_size,
		.used_high = used >> 32,
		.used_low = used,
		.rdev_major = major(stat->st_rdev),
		.rdev_minor = minor(stat->st_rdev),
		.fsid_high = call->fsid >> 32,
		.fsid_low = call->fsid,
		.fileid_high = (uint64_t)stat->st_ino >> 32,
		.fileid_low = stat->st_ino,
		.atime_seconds = stat->st_atim.tv_sec,
		.atime_nseconds = stat->st_atim.tv_nsec,
		.mtime_seconds = stat->st_mtim.tv_sec,
		.mtime_nseconds = stat->st_mtim.tv_nsec,
		.ctime_seconds = stat->st_ctim.tv_sec,
		.ctime_nseconds = stat->st_ctim.tv_nsec,
	};
}

void nfs3_put_attributes(const struct nfs3_call *call, const struct fs_object *object,
			 post_op_attr *out)
{
	out->present = object->has_stat;
	if (out->present)
		nfs3_put_fattr(call, &object->stat, &out->post_op_attr_u.attributes);
}

void nfs3_put_wcc(const struct nfs3_call *call, const struct fs_object *object, wcc_data *out)
{
	const struct stat *before = &object->before;

	nfs3_put_attributes(call, object, &out->after);
	out->before.present = object->has_before && object->has_stat;
	if (out->before.present)
		out->before.pre_op_attr_u.attributes = (wcc_attr){
			.size_high = (uint64_t)before->st_size >> 32,
			.size_low = before->st_size,
			.mtime_seconds = before->st_mtim.tv_sec,
			.mtime_nseconds = before->st_mtim.tv_nsec,
			.ctime_seconds = before->st_ctim.tv_sec,
			.ctime_nseconds = before->st_ctim.tv_nsec,
		};
}

void nfs3_reply_wcc(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	wccstat3 result;

	result.status = nfs3_status(call);
	nfs3_put_wcc(call, &fs->object, &result.wcc);
	nfs3_reply(call, XDR_PROC(xdr_wccstat3), &result);
}

static struct timespec take_time(const set_time *in)
{
	const nfstime3 *time = &in->set_time_u.time;

	if (in->how != SET_TO_CLIENT_TIME)
		return (struct timespec){ 0, in->how == DONT_CHANGE ? UTIME_OMIT : UTIME_NOW };
	/* Too many nanoseconds stay too many, and do not come to mean one of the above. */
	return (struct timespec){ time->seconds, MIN(time->nseconds, SECOND) };
}

struct fs_attributes nfs3_take_sattr(const sattr3 *in)
{
	return (struct fs_attributes){
		.has_mode = in->mode.set,
		.has_size = in->size.set,
		.mode = in->mode.set ? in->mode.set_uint32_u.value & ALLPERMS : 0,
		.uid = in->uid.set ? in->uid.set_uint32_u.value : (uid_t)-1,
		.gid = in->gid.set ? in->gid.set_uint32_u.value : (gid_t)-1,
		.size = in->size.set ? in->size.set_uint64_u.value : 0,
		.times = { take_time(&in->atime), take_time(&in->mtime) },
	};
}
