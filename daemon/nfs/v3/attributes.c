/* The procedures about a file's attributes and its file system. */
#include "daemon/nfs/v3/call.h"

#include <unistd.h>

#define PREFERRED_MULTIPLE 4096

static void reply_getattr(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	GETATTR3res result;

	result.status = nfs3_status(call);
	if (!fs->error)
		nfs3_put_fattr(call, &fs->object.stat, &result.GETATTR3res_u.attributes);
	nfs3_reply(call, XDR_PROC(xdr_GETATTR3res), &result);
}

void nfs3_getattr(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_decode(request, XDR_PROC(xdr_rpc_bytes));

	if (!call || !nfs3_begin(call, &call->args.handle, reply_getattr))
		return;
	if (fs_stat_now(&call->fs))
		reply_getattr(&call->fs);
	else
		fs_call_run(&call->fs, NULL, reply_getattr);
}

static int do_setattr(struct fs_call *fs)
{
	const SETATTR3args *args = &nfs3_call_of(fs)->args.setattr;
	struct fs_attributes attributes = nfs3_take_sattr(&args->attributes);
	const nfstime3 *ctime = &args->guard.sattrguard3_u.ctime;

	if (!args->guard.check)
		return fs_set_attributes(fs, &attributes, NULL);
	return fs_set_attributes(fs, &attributes,
				 &(struct timespec){ ctime->seconds, ctime->nseconds });
}

void nfs3_setattr(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_SETATTR3args), do_setattr, nfs3_reply_wcc);
}

#define QUESTIONS 3

/* What each of ACCESS's bits means, as an access(2) mode. */
static const struct question {
	uint32_t bits;
	int mode;
} of_file[QUESTIONS] = {
	{ ACCESS3_READ, R_OK },
	{ ACCESS3_EXECUTE, X_OK },
	{ ACCESS3_MODIFY | ACCESS3_EXTEND, W_OK },
}, of_directory[QUESTIONS] = {
	{ ACCESS3_READ, R_OK },
	{ ACCESS3_LOOKUP, X_OK },
	{ ACCESS3_MODIFY | ACCESS3_EXTEND | ACCESS3_DELETE, W_OK | X_OK },
};

static int find_access(struct fs_call *fs, int (*may)(struct fs_call *fs, int mode, bool *allowed))
{
	const struct question *questions =
		S_ISDIR(fs->object.stat.st_mode) ? of_directory : of_file;
	struct nfs3_call *call = nfs3_call_of(fs);

	call->access = 0;
	for (unsigned int i = 0; i < QUESTIONS; i++) {
		uint32_t asked = call->args.access.access & questions[i].bits;
		bool allowed = false;
		int rc = asked ? may(fs, questions[i].mode, &allowed) : 0;

		if (rc)
			return rc;
		if (allowed)
			call->access |= asked;
	}
	return 0;
}

static int may_now(struct fs_call *fs, int mode, bool *allowed)
{
	return !fs_may_now(fs, mode, allowed);
}

static int do_access(struct fs_call *fs)
{
	return find_access(fs, fs_may);
}

static void reply_access(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	ACCESS3res result;

	result.status = nfs3_status(call);
	nfs3_put_attributes(call, &fs->object, &result.ACCESS3res_u.ok.attributes);
	result.ACCESS3res_u.ok.access = call->access;
	nfs3_reply(call, XDR_PROC(xdr_ACCESS3res), &result);
}

void nfs3_access(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_decode(request, XDR_PROC(xdr_ACCESS3args));

	if (!call || !nfs3_begin(call, &call->args.handle, reply_access))
		return;
	if (fs_stat_now(&call->fs) && !find_access(&call->fs, may_now))
		reply_access(&call->fs);
	else
		fs_call_run(&call->fs, do_access, reply_access);
}

static int do_fsstat(struct fs_call *fs)
{
	return fs_usage(fs, &nfs3_call_of(fs)->usage);
}

static void reply_fsstat(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	const struct statfs *usage = &call->usage;
	FSSTAT3res result = { .status = nfs3_status(call) };

	if (!fs->error)
		result.FSSTAT3res_u.ok = (FSSTAT3resok){
			.tbytes = (uint64_t)usage->f_blocks * usage->f_frsize,
			.fbytes = (uint64_t)usage->f_bfree * usage->f_frsize,
			.abytes = (uint64_t)usage->f_bavail * usage->f_frsize,
			.tfiles = usage->f_files,
			.ffiles = usage->f_ffree,
			.afiles = usage->f_ffree,
		};
	nfs3_put_attributes(call, &fs->object, &result.FSSTAT3res_u.ok.attributes);
	nfs3_reply(call, XDR_PROC(xdr_FSSTAT3res), &result);
}

void nfs3_fsstat(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_rpc_bytes), do_fsstat, reply_fsstat);
}

static void reply_fsinfo(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	FSINFO3res result = { .status = nfs3_status(call) };

	if (!fs->error)
		result.FSINFO3res_u.ok = (FSINFO3resok){
			.rtmax = MESSAGE_MAX_PAYLOAD,
			.rtpref = MESSAGE_MAX_PAYLOAD,
			.rtmult = PREFERRED_MULTIPLE,
			.wtmax = MESSAGE_MAX_PAYLOAD,
			.wtpref = MESSAGE_MAX_PAYLOAD,
			.wtmult = PREFERRED_MULTIPLE,
			.dtpref = MESSAGE_MAX_PAYLOAD,
			.maxfilesize = INT64_MAX,
			.time_delta = { 0, 1 },
			.properties = FSF3_LINK | FSF3_SYMLINK | FSF3_HOMOGENEOUS | FSF3_CANSETTIME,
		};
	nfs3_put_attributes(call, &fs->object, &result.FSINFO3res_u.ok.attributes);
	nfs3_reply(call, XDR_PROC(xdr_FSINFO3res), &result);
}

void nfs3_fsinfo(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_rpc_bytes), NULL, reply_fsinfo);
}

static void reply_pathconf(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	PATHCONF3res result = { .status = nfs3_status(call) };

	if (!fs->error)
		result.PATHCONF3res_u.ok = (PATHCONF3resok){
			.linkmax = fs_limits(fs->export)->links,
			.name_max = fs_limits(fs->export)->name,
			.no_trunc = TRUE,
			.chown_restricted = TRUE,
			.case_preserving = TRUE,
		};
	nfs3_put_attributes(call, &fs->object, &result.PATHCONF3res_u.ok.attributes);
	nfs3_reply(call, XDR_PROC(xdr_PATHCONF3res), &result);
}

void nfs3_pathconf(struct rpc_request *request)
{
	nfs3_run(request, XDR_PROC(xdr_rpc_bytes), NULL, reply_pathconf);
}
