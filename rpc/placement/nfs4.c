/*
 * NFS versions 4.0 to 4.2 (RFC 7863, and RFC 8276 for extended attributes), with the eligible
 * items of RFC 8267, section 6.1.
 *
 * The protocol leaves most strings and arrays open. Those of everyday replies get a limit here
 * that is far above what servers send, so that such replies need no Reply chunk.
 */
#include "rpc/placement/rules.h"

#define OPAQUE_LIMIT 1024
#define BITMAP_WORDS 8
#define LABEL_MAX 4096
/* For READ_PLUS. Only those at the ends count: a hole between them saves more than two cost. */
#define SEGMENT_HEADERS 256

#define BYTES OPAQUE(ANY)
#define STRING OPAQUE(OPAQUE_LIMIT)
#define HANDLE OPAQUE(128)
#define BITMAP ARRAY(BITMAP_WORDS, U32)
#define FATTR BITMAP, BYTES
#define TIME FIXED(12)
#define VERIFIER FIXED(8)
#define STATEID FIXED(16)
#define SESSIONID FIXED(16)
#define DEVICEID FIXED(16)
#define RANGE U64, U64
#define CHANGE_INFO U32, U64, U64
#define OWNER U64, STRING
#define NETADDR STRING, STRING
#define NETLOC UNION(ARM(1, STRING), ARM(2, STRING), ARM(3, NETADDR))
#define IMPLEMENTATION OPTIONAL(STRING, STRING, TIME)
#define CHANNEL FIXED(6 * 4), OPTIONAL(U32)
#define WRITE_RESPONSE OPTIONAL(STATEID), U64, U32, VERIFIER
#define LOCK_DENIED ARM(10010, RANGE, U32, OWNER)

#define CREATE_HOW UNION(ARM(0, FATTR), ARM(1, FATTR), ARM(2, VERIFIER), ARM(3, VERIFIER, FATTR))
#define OPEN_CLAIM                                                                                 \
	UNION(ARM(0, BYTES), ARM(1, U32), ARM(2, STATEID, BYTES), ARM(3, BYTES), ARM(4, VOID),     \
	      ARM(5, STATEID), ARM(6, VOID))
#define ACE U32, U32, U32, STRING
#define DELEGATION                                                                                 \
	UNION(ARM(0, VOID), ARM(1, STATEID, U32, ACE), ARM(2, STATEID, U32, U32, U64, ACE),        \
	      ARM(3, UNION(ARM(1, U32), ARM(2, U32), DEFAULT(VOID))))
#define SECURITY_FLAVORS ARRAY(ANY, UNION(ARM(6, BYTES, U32, U32), DEFAULT(VOID)))
#define CALLBACK_SECURITY                                                                          \
	ARRAY(ANY, UNION(ARM(0, VOID), ARM(1, U32, BYTES, U32, U32, ARRAY(ANY, U32)),              \
			 ARM(6, U32, BYTES, BYTES)))
/* The arguments and the results differ only in their SP4_SSV arms. */
#define STATE_PROTECTION(...)                                                                      \
	UNION(ARM(0, VOID), ARM(1, BITMAP, BITMAP), ARM(2, BITMAP, BITMAP, __VA_ARGS__))

#define NOTHING SHAPE(VOID)
#define STATUS SHAPE(U32)
#define RESULT(...) SHAPE(UNION(ARM(0, __VA_ARGS__), DEFAULT(VOID)))
/* Where one error has a body too. */
#define RESULT_OR(error, ...) SHAPE(UNION(ARM(0, __VA_ARGS__), error, DEFAULT(VOID)))

#define BITMAP_SIZE FIXED(4 + 4 * BITMAP_WORDS)
#define STRING_SIZE FIXED(4 + OPAQUE_LIMIT)
#define OPEN_ENDED FIXED(ANY)

/* clang-format off */
static const struct field attribute_sizes[] = {
	/* supported_attrs, type, fh_expire_type, change, size */
	[0] = BITMAP_SIZE, U32, U32, U64, U64,
	/* link_support, symlink_support, named_attr, fsid, unique_handles */
	[5] = U32, U32, U32, FIXED(16), U32,
	/* lease_time, rdattr_error, acl, aclsupport, archive */
	[10] = U32, U32, OPEN_ENDED, U32, U32,
	/* cansettime, case_insensitive, case_preserving, chown_restricted, filehandle */
	[15] = U32, U32, U32, U32, FIXED(4 + 128),
	/* fileid, files_avail, files_free, files_total, fs_locations */
	[20] = U64, U64, U64, U64, OPEN_ENDED,
	/* hidden, homogeneous, maxfilesize, maxlink, maxname */
	[25] = U32, U32, U64, U32, U32,
	/* maxread, maxwrite, mimetype, mode, no_trunc */
	[30] = U64, U64, STRING_SIZE, U32, U32,
	/* numlinks, owner, owner_group, quota_avail_hard, quota_avail_soft */
	[35] = U32, STRING_SIZE, STRING_SIZE, U64, U64,
	/* quota_used, rawdev, space_avail, space_free, space_total */
	[40] = U64, U64, U64, U64, U64,
	/* space_used, system, time_access, time_access_set, time_backup */
	[45] = U64, U32, TIME, FIXED(16), TIME,
	/* time_create, time_delta, time_metadata, time_modify, time_modify_set */
	[50] = TIME, TIME, TIME, TIME, FIXED(16),
	/* mounted_on_fileid, dir_notif_delay, dirent_notif_delay, dacl, sacl */
	[55] = U64, TIME, TIME, OPEN_ENDED, OPEN_ENDED,
	/* change_policy, fs_status, fs_layout_types, layout_hint, layout_types */
	[60] = FIXED(16), OPEN_ENDED, OPEN_ENDED, OPEN_ENDED, OPEN_ENDED,
	/* layout_blksize, layout_alignment, fs_locations_info, mdsthreshold, retention_get */
	[65] = U32, U32, OPEN_ENDED, OPEN_ENDED, FIXED(24),
	/* retention_set, retentevt_get, retentevt_set, retention_hold, mode_set_masked */
	[70] = FIXED(16), FIXED(24), FIXED(16), U64, U64,
	/* suppattr_exclcreat, fs_charset_cap, clone_blksize, space_freed, change_attr_type */
	[75] = BITMAP_SIZE, U32, U32, U64, U32,
	/* sec_label, mode_umask, xattr_support */
	[80] = FIXED(12 + LABEL_MAX), U64, U32,
};
/* clang-format on */

/* The tag, which comes back, and the minor version; the status and the tag. */
const struct operation nfs4_compound = { SHAPE(OPAQUE(ASKED), U32), SHAPE(U32, OPAQUE(ASKED)) };

const struct operation nfs4_rules[NFS4_RULES] = {
	/* ACCESS */
	[3] = { SHAPE(U32), RESULT(U32, U32) },
	/* CLOSE */
	[4] = { SHAPE(U32, STATEID), RESULT(STATEID) },
	/* COMMIT */
	[5] = { SHAPE(U64, U32), RESULT(VERIFIER) },
	/* CREATE: a link, a block or character device, or another type */
	[6] = { SHAPE(UNION(ARM(5, DIRECT(ANY)), ARM(3, U64), ARM(4, U64), DEFAULT(VOID)), BYTES,
		      FATTR),
		RESULT(CHANGE_INFO, BITMAP) },
	/* DELEGPURGE */
	[7] = { SHAPE(U64), STATUS },
	/* DELEGRETURN */
	[8] = { SHAPE(STATEID), STATUS },
	/* GETATTR */
	[9] = { SHAPE(ATTRIBUTES(attribute_sizes)), RESULT(BITMAP, OPAQUE(ASKED)) },
	/* GETFH */
	[10] = { NOTHING, RESULT(HANDLE) },
	/* LINK */
	[11] = { SHAPE(BYTES), RESULT(CHANGE_INFO) },
	/* LOCK: for a new owner, or one that has locks */
	[12] = { SHAPE(U32, U32, RANGE,
		       UNION(ARM(1, U32, STATEID, U32, OWNER), ARM(0, STATEID, U32))),
		 RESULT_OR(LOCK_DENIED, STATEID) },
	/* LOCKT */
	[13] = { SHAPE(U32, RANGE, OWNER), RESULT_OR(LOCK_DENIED, VOID) },
	/* LOCKU */
	[14] = { SHAPE(U32, U32, STATEID, RANGE), RESULT(STATEID) },
	/* LOOKUP */
	[15] = { SHAPE(BYTES), STATUS },
	/* LOOKUPP */
	[16] = { NOTHING, STATUS },
	/* NVERIFY */
	[17] = { SHAPE(FATTR), STATUS },
	/* OPEN */
	[18] = { SHAPE(U32, U32, U32, OWNER, UNION(ARM(1, CREATE_HOW), DEFAULT(VOID)), OPEN_CLAIM),
		 RESULT(STATEID, CHANGE_INFO, U32, BITMAP, DELEGATION) },
	/* OPENATTR */
	[19] = { SHAPE(U32), STATUS },
	/* OPEN_CONFIRM */
	[20] = { SHAPE(STATEID, U32), RESULT(STATEID) },
	/* OPEN_DOWNGRADE */
	[21] = { SHAPE(STATEID, U32, U32, U32), RESULT(STATEID) },
	/* PUTFH */
	[22] = { SHAPE(HANDLE), STATUS },
	/* PUTPUBFH */
	[23] = { NOTHING, STATUS },
	/* PUTROOTFH */
	[24] = { NOTHING, STATUS },
	/* READ */
	[25] = { SHAPE(STATEID, U64, COUNT), RESULT(U32, DIRECT(ASKED)) },
	/* READDIR */
	[26] = { SHAPE(U64, VERIFIER, U32, COUNT, BITMAP),
		 RESULT(VERIFIER, LIST(ASKED, U64, BYTES, FATTR), U32) },
	/* READLINK */
	[27] = { NOTHING, RESULT(DIRECT(LINK_TEXT_MAX)) },
	/* REMOVE */
	[28] = { SHAPE(BYTES), RESULT(CHANGE_INFO) },
	/* RENAME */
	[29] = { SHAPE(BYTES, BYTES), RESULT(CHANGE_INFO, CHANGE_INFO) },
	/* RENEW */
	[30] = { SHAPE(U64), STATUS },
	/* RESTOREFH */
	[31] = { NOTHING, STATUS },
	/* SAVEFH */
	[32] = { NOTHING, STATUS },
	/* SECINFO */
	[33] = { SHAPE(BYTES), RESULT(SECURITY_FLAVORS) },
	/* SETATTR */
	[34] = { SHAPE(STATEID, FATTR), SHAPE(U32, BITMAP) },
	/* SETCLIENTID, and NFS4ERR_CLID_INUSE */
	[35] = { SHAPE(VERIFIER, STRING, U32, NETADDR, U32),
		 RESULT_OR(ARM(10017, NETADDR), U64, VERIFIER) },
	/* SETCLIENTID_CONFIRM */
	[36] = { SHAPE(U64, VERIFIER), STATUS },
	/* VERIFY */
	[37] = { SHAPE(FATTR), STATUS },
	/* WRITE */
	[38] = { SHAPE(STATEID, U64, U32, DIRECT(ANY)), RESULT(U32, U32, VERIFIER) },
	/* RELEASE_LOCKOWNER */
	[39] = { SHAPE(OWNER), STATUS },

	/* BACKCHANNEL_CTL */
	[40] = { SHAPE(U32, CALLBACK_SECURITY), STATUS },
	/* BIND_CONN_TO_SESSION */
	[41] = { SHAPE(SESSIONID, U32, U32), RESULT(SESSIONID, U32, U32) },
	/* EXCHANGE_ID */
	[42] = { SHAPE(VERIFIER, STRING, U32,
		       STATE_PROTECTION(ARRAY(ANY, BYTES), ARRAY(ANY, BYTES), U32, U32),
		       IMPLEMENTATION),
		 RESULT(U64, U32, U32, STATE_PROTECTION(FIXED(4 * 4), ARRAY(ANY, BYTES)), OWNER,
			STRING, IMPLEMENTATION) },
	/* CREATE_SESSION */
	[43] = { SHAPE(U64, U32, U32, CHANNEL, CHANNEL, U32, CALLBACK_SECURITY),
		 RESULT(SESSIONID, U32, U32, CHANNEL, CHANNEL) },
	/* DESTROY_SESSION */
	[44] = { SHAPE(SESSIONID), STATUS },
	/* FREE_STATEID */
	[45] = { SHAPE(STATEID), STATUS },
	/* GET_DIR_DELEGATION */
	[46] = { SHAPE(U32, BITMAP, TIME, TIME, BITMAP, BITMAP),
		 RESULT(UNION(ARM(0, VERIFIER, STATEID, BITMAP, BITMAP, BITMAP), ARM(1, U32))) },
	/* GETDEVICEINFO, and NFS4ERR_TOOSMALL */
	[47] = { SHAPE(DEVICEID, U32, COUNT, BITMAP),
		 RESULT_OR(ARM(10005, U32), U32, OPAQUE(ASKED), BITMAP) },
	/* GETDEVICELIST */
	[48] = { SHAPE(U32, COUNT, U64, VERIFIER),
		 RESULT(U64, VERIFIER, ARRAY(ASKED, DEVICEID), U32) },
	/* LAYOUTCOMMIT */
	[49] = { SHAPE(RANGE, U32, STATEID, OPTIONAL(U64), OPTIONAL(TIME), U32, BYTES),
		 RESULT(OPTIONAL(U64)) },
	/* LAYOUTGET, and NFS4ERR_LAYOUTTRYLATER */
	[50] = { SHAPE(U32, U32, U32, RANGE, U64, STATEID, COUNT),
		 RESULT_OR(ARM(10058, U32), U32, STATEID, PACKED(ASKED, RANGE, U32, U32, BYTES)) },
	/* LAYOUTRETURN */
	[51] = { SHAPE(U32, U32, U32, UNION(ARM(1, RANGE, STATEID, BYTES), DEFAULT(VOID))),
		 RESULT(OPTIONAL(STATEID)) },
	/* SECINFO_NO_NAME */
	[52] = { SHAPE(U32), RESULT(SECURITY_FLAVORS) },
	/* SEQUENCE */
	[53] = { SHAPE(SESSIONID, FIXED(4 * 4)), RESULT(SESSIONID, FIXED(5 * 4)) },
	/* SET_SSV */
	[54] = { SHAPE(BYTES, BYTES), RESULT(BYTES) },
	/* TEST_STATEID */
	[55] = { SHAPE(ARRAY(ASKED, STATEID)), RESULT(ARRAY(ASKED, U32)) },
	/* WANT_DELEGATION */
	[56] = { SHAPE(U32, UNION(ARM(1, U32), ARM(4, VOID), ARM(6, VOID))), RESULT(DELEGATION) },
	/* DESTROY_CLIENTID */
	[57] = { SHAPE(U64), STATUS },
	/* RECLAIM_COMPLETE */
	[58] = { SHAPE(U32), STATUS },

	/* ALLOCATE */
	[59] = { SHAPE(STATEID, RANGE), STATUS },
	/* COPY, and NFS4ERR_OFFLOAD_NO_REQS */
	[60] = { SHAPE(STATEID, STATEID, U64, RANGE, U32, U32, ARRAY(ANY, NETLOC)),
		 RESULT_OR(ARM(10094, U32, U32), WRITE_RESPONSE, U32, U32) },
	/* COPY_NOTIFY */
	[61] = { SHAPE(STATEID, NETLOC), RESULT(TIME, STATEID, ARRAY(ANY, NETLOC)) },
	/* DEALLOCATE */
	[62] = { SHAPE(STATEID, RANGE), STATUS },
	/* IO_ADVISE */
	[63] = { SHAPE(STATEID, RANGE, BITMAP), RESULT(BITMAP) },
	/* LAYOUTERROR */
	[64] = { SHAPE(RANGE, STATEID, ARRAY(ANY, DEVICEID, U32, U32)), STATUS },
	/* LAYOUTSTATS */
	[65] = { SHAPE(RANGE, STATEID, FIXED(4 * 8), DEVICEID, U32, BYTES), STATUS },
	/* OFFLOAD_CANCEL */
	[66] = { SHAPE(STATEID), STATUS },
	/* OFFLOAD_STATUS */
	[67] = { SHAPE(STATEID), RESULT(U64, OPTIONAL(U32)) },
	/* READ_PLUS, whose data is not eligible. Its count leaves out the segments' headers. */
	[68] = { SHAPE(STATEID, U64, COUNT),
		 RESULT(U32, SPARE(SEGMENT_HEADERS),
			PACKED(ASKED, UNION(ARM(0, U64, BYTES), ARM(1, RANGE), DEFAULT(VOID)))) },
	/* SEEK */
	[69] = { SHAPE(STATEID, U64, U32), RESULT(U32, U64) },
	/* WRITE_SAME */
	[70] = { SHAPE(STATEID, U32, FIXED(4 * 8), U32, U64, BYTES), RESULT(WRITE_RESPONSE) },
	/* CLONE */
	[71] = { SHAPE(STATEID, STATEID, U64, RANGE), STATUS },
	/* GETXATTR */
	[72] = { SHAPE(BYTES), RESULT(BYTES) },
	/* SETXATTR */
	[73] = { SHAPE(U32, BYTES, BYTES), RESULT(CHANGE_INFO) },
	/* LISTXATTRS */
	[74] = { SHAPE(U64, COUNT), RESULT(U64, PACKED(ASKED, BYTES), U32) },
	/* REMOVEXATTR */
	[75] = { SHAPE(BYTES), RESULT(CHANGE_INFO) },
};
