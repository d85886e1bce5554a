/* The part of the Network Status Monitor protocol that a lock manager speaks. */
%#include "rpc/stream.h"

const NSM_PROGRAM = 100024;
const NSM_VERSION = 1;
const NSM_SUCCESS = 0;
const NSM_COOKIE_SIZE = 16;

enum nsm_procedure {
	NSM_MON = 2,
	NSM_UNMON = 3,
	NSM_NOTIFY = 6
};

/* Whom to watch, and whom to call when it has restarted. UNMON takes this, and returns an int. */
struct nsm_watch {
	rpc_bytes peer_name;
	rpc_bytes our_name;
	int call_program;
	int call_version;
	int call_procedure;
};

struct nsm_monargs {
	nsm_watch watch;
	opaque cookie[NSM_COOKIE_SIZE];
};

struct nsm_monres {
	int result;
	int state;
};

/* For NOTIFY. The state is odd, and differs in each life of the named host. */
struct nsm_change {
	rpc_bytes name;
	int state;
};

/* The arguments of the call that MON asked for. */
struct nsm_callback {
	nsm_change change;
	opaque cookie[NSM_COOKIE_SIZE];
};
