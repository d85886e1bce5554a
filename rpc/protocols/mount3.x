/*
 * MOUNT version 3 (RFC 1813, appendix I). Lists are coded an item at a time, so that no decoder
 * allocates or recurses. MNT and UMNT take a path alone, as rpc_bytes.
 */
%#include "rpc/stream.h"

const MOUNT3_PROGRAM = 100005;
const MOUNT3_VERSION = 3;
const MOUNT3_PROCEDURES = 6;
const MNTPATHLEN = 1024;

enum mount3_procedure {
	MOUNTPROC3_NULL = 0,
	MOUNTPROC3_MNT = 1,
	MOUNTPROC3_DUMP = 2,
	MOUNTPROC3_UMNT = 3,
	MOUNTPROC3_UMNTALL = 4,
	MOUNTPROC3_EXPORT = 5
};

enum mountstat3 {
	MNT3_OK = 0,
	MNT3ERR_PERM = 1,
	MNT3ERR_NOENT = 2,
	MNT3ERR_IO = 5,
	MNT3ERR_ACCES = 13,
	MNT3ERR_NOTDIR = 20,
	MNT3ERR_INVAL = 22,
	MNT3ERR_NAMETOOLONG = 63,
	MNT3ERR_NOTSUPP = 10004,
	MNT3ERR_SERVERFAULT = 10006
};

/* flavor_count authentication flavours follow, each an unsigned int. */
struct mountres3_ok {
	rpc_bytes handle;
	unsigned int flavor_count;
};

union mountres3 switch (mountstat3 status) {
case MNT3_OK:
	mountres3_ok ok;
default:
	void;
};

/*
 * One item of a list of names. EXPORT returns a list of paths, in which each path is followed by
 * the list of its clients.
 */
union next_name3 switch (bool follows) {
case TRUE:
	rpc_bytes name;
case FALSE:
	void;
};

struct mountbody3 {
	rpc_bytes host;
	rpc_bytes path;
};

/* One item of DUMP's list. */
union next_mount3 switch (bool follows) {
case TRUE:
	mountbody3 mount;
case FALSE:
	void;
};
