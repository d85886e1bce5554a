/*
 * NFS version 3 (RFC 1813), written so that no decoder allocates, copies a payload or recurses.
 * Whoever decodes a handle or a name checks its length.
 */
%#include "rpc/stream.h"

const NFS3_PROGRAM = 100003;
const NFS3_VERSION = 3;
const NFS3_PROCEDURES = 22;
const NFS3_FHSIZE = 64;

enum nfs3_procedure {
	NFSPROC3_NULL = 0,
	NFSPROC3_GETATTR = 1,
	NFSPROC3_SETATTR = 2,
	NFSPROC3_LOOKUP = 3,
	NFSPROC3_ACCESS = 4,
	NFSPROC3_READLINK = 5,
	NFSPROC3_READ = 6,
	NFSPROC3_WRITE = 7,
	NFSPROC3_CREATE = 8,
	NFSPROC3_MKDIR = 9,
	NFSPROC3_SYMLINK = 10,
	NFSPROC3_MKNOD = 11,
	NFSPROC3_REMOVE = 12,
	NFSPROC3_RMDIR = 13,
	NFSPROC3_RENAME = 14,
	NFSPROC3_LINK = 15,
	NFSPROC3_READDIR = 16,
	NFSPROC3_READDIRPLUS = 17,
	NFSPROC3_FSSTAT = 18,
	NFSPROC3_FSINFO = 19,
	NFSPROC3_PATHCONF = 20,
	NFSPROC3_COMMIT = 21
};

enum nfsstat3 {
	NFS3_OK = 0,
	NFS3ERR_PERM = 1,
	NFS3ERR_NOENT = 2,
	NFS3ERR_IO = 5,
	NFS3ERR_NXIO = 6,
	NFS3ERR_ACCES = 13,
	NFS3ERR_EXIST = 17,
	NFS3ERR_XDEV = 18,
	NFS3ERR_NODEV = 19,
	NFS3ERR_NOTDIR = 20,
	NFS3ERR_ISDIR = 21,
	NFS3ERR_INVAL = 22,
	NFS3ERR_FBIG = 27,
	NFS3ERR_NOSPC = 28,
	NFS3ERR_ROFS = 30,
	NFS3ERR_MLINK = 31,
	NFS3ERR_NAMETOOLONG = 63,
	NFS3ERR_NOTEMPTY = 66,
	NFS3ERR_DQUOT = 69,
	NFS3ERR_STALE = 70,
	NFS3ERR_REMOTE = 71,
	NFS3ERR_BADHANDLE = 10001,
	NFS3ERR_NOT_SYNC = 10002,
	NFS3ERR_BAD_COOKIE = 10003,
	NFS3ERR_NOTSUPP = 10004,
	NFS3ERR_TOOSMALL = 10005,
	NFS3ERR_SERVERFAULT = 10006,
	NFS3ERR_BADTYPE = 10007,
	NFS3ERR_JUKEBOX = 10008
};

/* Attributes */

enum ftype3 {
	NF3REG = 1,
	NF3DIR = 2,
	NF3BLK = 3,
	NF3CHR = 4,
	NF3LNK = 5,
	NF3SOCK = 6,
	NF3FIFO = 7
};

/* Nothing but 32-bit words, which rpcgen codes in one inline run. See NFS3_JOIN(). */
struct fattr3 {
	unsigned int type; /* an ftype3 */
	unsigned int mode;
	unsigned int nlink;
	unsigned int uid;
	unsigned int gid;
	unsigned int size_high;
	unsigned int size_low;
	unsigned int used_high;
	unsigned int used_low;
	unsigned int rdev_major;
	unsigned int rdev_minor;
	unsigned int fsid_high;
	unsigned int fsid_low;
	unsigned int fileid_high;
	unsigned int fileid_low;
	unsigned int atime_seconds;
	unsigned int atime_nseconds;
	unsigned int mtime_seconds;
	unsigned int mtime_nseconds;
	unsigned int ctime_seconds;
	unsigned int ctime_nseconds;
};

/* The part of them that a change reports from before it. */
struct wcc_attr {
	unsigned int size_high;
	unsigned int size_low;
	unsigned int mtime_seconds;
	unsigned int mtime_nseconds;
	unsigned int ctime_seconds;
	unsigned int ctime_nseconds;
};

#ifdef RPC_HDR
%/* A 64-bit attribute from its halves: NFS3_JOIN(&attributes, size). */
%#define NFS3_JOIN(attributes, name) ((uint64_t)(attributes)->name##_high << 32 | (attributes)->name##_low)
#endif

union post_op_attr switch (bool present) {
case TRUE:
	fattr3 attributes;
case FALSE:
	void;
};

union pre_op_attr switch (bool present) {
case TRUE:
	wcc_attr attributes;
case FALSE:
	void;
};

struct wcc_data {
	pre_op_attr before;
	post_op_attr after;
};

union post_op_fh3 switch (bool present) {
case TRUE:
	rpc_bytes handle;
case FALSE:
	void;
};

struct nfstime3 {
	unsigned int seconds;
	unsigned int nseconds;
};

union set_uint32 switch (bool set) {
case TRUE:
	unsigned int value;
case FALSE:
	void;
};

union set_uint64 switch (bool set) {
case TRUE:
	uint64_t value;
case FALSE:
	void;
};

enum time_how {
	DONT_CHANGE = 0,
	SET_TO_SERVER_TIME = 1,
	SET_TO_CLIENT_TIME = 2
};

union set_time switch (time_how how) {
case SET_TO_CLIENT_TIME:
	nfstime3 time;
case SET_TO_SERVER_TIME:
	void;
case DONT_CHANGE:
	void;
};

struct sattr3 {
	set_uint32 mode;
	set_uint32 uid;
	set_uint32 gid;
	set_uint64 size;
	set_time atime;
	set_time mtime;
};

/*
 * GETATTR, READLINK, FSSTAT, FSINFO and PATHCONF take a handle alone, as rpc_bytes. LOOKUP, REMOVE
 * and RMDIR take this.
 */
struct diropargs3 {
	rpc_bytes dir;
	rpc_bytes name;
};

/* The result of SETATTR, REMOVE and RMDIR. */
struct wccstat3 {
	nfsstat3 status;
	wcc_data wcc;
};

union GETATTR3res switch (nfsstat3 status) {
case NFS3_OK:
	fattr3 attributes;
default:
	void;
};

union sattrguard3 switch (bool check) {
case TRUE:
	nfstime3 ctime;
case FALSE:
	void;
};

struct SETATTR3args {
	rpc_bytes object;
	sattr3 attributes;
	sattrguard3 guard;
};

struct LOOKUP3resok {
	rpc_bytes object;
	post_op_attr attributes;
	post_op_attr dir_attributes;
};

union LOOKUP3res switch (nfsstat3 status) {
case NFS3_OK:
	LOOKUP3resok ok;
default:
	post_op_attr dir_attributes;
};

const ACCESS3_READ = 0x01;
const ACCESS3_LOOKUP = 0x02;
const ACCESS3_MODIFY = 0x04;
const ACCESS3_EXTEND = 0x08;
const ACCESS3_DELETE = 0x10;
const ACCESS3_EXECUTE = 0x20;

struct ACCESS3args {
	rpc_bytes object;
	unsigned int access;
};

struct ACCESS3resok {
	post_op_attr attributes;
	unsigned int access;
};

union ACCESS3res switch (nfsstat3 status) {
case NFS3_OK:
	ACCESS3resok ok;
default:
	post_op_attr attributes;
};

/* Data */

struct READLINK3resok {
	post_op_attr attributes;
	rpc_direct target;
};

union READLINK3res switch (nfsstat3 status) {
case NFS3_OK:
	READLINK3resok ok;
default:
	post_op_attr attributes;
};

/* COMMIT takes these too. */
struct READ3args {
	rpc_bytes file;
	uint64_t offset;
	unsigned int count;
};

struct READ3resok {
	post_op_attr attributes;
	unsigned int count;
	bool eof;
	rpc_direct data;
};

union READ3res switch (nfsstat3 status) {
case NFS3_OK:
	READ3resok ok;
default:
	post_op_attr attributes;
};

enum stable_how {
	UNSTABLE = 0,
	DATA_SYNC = 1,
	FILE_SYNC = 2
};

struct WRITE3args {
	rpc_bytes file;
	uint64_t offset;
	unsigned int count;
	stable_how stable;
	rpc_direct data;
};

/* Every verifier is eight opaque bytes, held here as one number. */
struct WRITE3resok {
	wcc_data wcc;
	unsigned int count;
	stable_how committed;
	uint64_t verifier;
};

union WRITE3res switch (nfsstat3 status) {
case NFS3_OK:
	WRITE3resok ok;
default:
	wcc_data wcc;
};

struct COMMIT3resok {
	wcc_data wcc;
	uint64_t verifier;
};

union COMMIT3res switch (nfsstat3 status) {
case NFS3_OK:
	COMMIT3resok ok;
default:
	wcc_data wcc;
};

/* Names */

enum createmode3 {
	UNCHECKED = 0,
	GUARDED = 1,
	EXCLUSIVE = 2
};

union createhow3 switch (createmode3 mode) {
case UNCHECKED:
case GUARDED:
	sattr3 attributes;
case EXCLUSIVE:
	uint64_t verifier;
};

struct CREATE3args {
	diropargs3 where;
	createhow3 how;
};

struct CREATE3resok {
	post_op_fh3 object;
	post_op_attr attributes;
	wcc_data dir_wcc;
};

/* Also the result of MKDIR, SYMLINK and MKNOD. */
union CREATE3res switch (nfsstat3 status) {
case NFS3_OK:
	CREATE3resok ok;
default:
	wcc_data dir_wcc;
};

struct MKDIR3args {
	diropargs3 where;
	sattr3 attributes;
};

struct SYMLINK3args {
	diropargs3 where;
	sattr3 attributes;
	rpc_direct target;
};

struct devicedata3 {
	sattr3 attributes;
	unsigned int rdev_major;
	unsigned int rdev_minor;
};

union mknoddata3 switch (ftype3 type) {
case NF3CHR:
case NF3BLK:
	devicedata3 device;
case NF3SOCK:
case NF3FIFO:
	sattr3 attributes;
default:
	void;
};

struct MKNOD3args {
	diropargs3 where;
	mknoddata3 what;
};

struct RENAME3args {
	diropargs3 from;
	diropargs3 to;
};

struct RENAME3res {
	nfsstat3 status;
	wcc_data from_wcc;
	wcc_data to_wcc;
};

struct LINK3args {
	rpc_bytes file;
	diropargs3 link;
};

struct LINK3res {
	nfsstat3 status;
	post_op_attr attributes;
	wcc_data dir_wcc;
};

/* Listings */

struct READDIR3args {
	rpc_bytes dir;
	uint64_t cookie;
	uint64_t verifier;
	unsigned int count;
};

struct READDIRPLUS3args {
	rpc_bytes dir;
	uint64_t cookie;
	uint64_t verifier;
	unsigned int dircount;
	unsigned int maxcount;
};

struct READDIR3resok {
	post_op_attr attributes;
	uint64_t verifier;
};

/*
 * How the result of READDIR or READDIRPLUS begins. On success, next_entry3 or next_entryplus3
 * follows again and again, up to the one that holds eof.
 */
union READDIR3res switch (nfsstat3 status) {
case NFS3_OK:
	READDIR3resok ok;
default:
	post_op_attr attributes;
};

struct entry3 {
	uint64_t fileid;
	rpc_bytes name;
	uint64_t cookie;
};

union next_entry3 switch (bool follows) {
case TRUE:
	entry3 entry;
case FALSE:
	bool eof;
};

struct entryplus3 {
	entry3 entry;
	post_op_attr attributes;
	post_op_fh3 object;
};

union next_entryplus3 switch (bool follows) {
case TRUE:
	entryplus3 entry;
case FALSE:
	bool eof;
};

/* The file system */

struct FSSTAT3resok {
	post_op_attr attributes;
	uint64_t tbytes;
	uint64_t fbytes;
	uint64_t abytes;
	uint64_t tfiles;
	uint64_t ffiles;
	uint64_t afiles;
	unsigned int invarsec;
};

union FSSTAT3res switch (nfsstat3 status) {
case NFS3_OK:
	FSSTAT3resok ok;
default:
	post_op_attr attributes;
};

const FSF3_LINK = 0x01;
const FSF3_SYMLINK = 0x02;
const FSF3_HOMOGENEOUS = 0x08;
const FSF3_CANSETTIME = 0x10;

struct FSINFO3resok {
	post_op_attr attributes;
	unsigned int rtmax;
	unsigned int rtpref;
	unsigned int rtmult;
	unsigned int wtmax;
	unsigned int wtpref;
	unsigned int wtmult;
	unsigned int dtpref;
	uint64_t maxfilesize;
	nfstime3 time_delta;
	unsigned int properties;
};

union FSINFO3res switch (nfsstat3 status) {
case NFS3_OK:
	FSINFO3resok ok;
default:
	post_op_attr attributes;
};

struct PATHCONF3resok {
	post_op_attr attributes;
	unsigned int linkmax;
	unsigned int name_max;
	bool no_trunc;
	bool chown_restricted;
	bool case_insensitive;
	bool case_preserving;
};

union PATHCONF3res switch (nfsstat3 status) {
case NFS3_OK:
	PATHCONF3resok ok;
default:
	post_op_attr attributes;
};
