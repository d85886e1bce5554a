/*
 * The few NFSv4.1 COMPOUNDs (RFC 8881) that the benchmark sends, each spelled out whole. A
 * COMPOUND's status is that of its last operation, so results are decoded only if all succeeded.
 */
%#include "rpc/stream.h"

const NFS4_VERSION = 4;
const NFSPROC4_COMPOUND = 1;

enum operation4 {
	OP_GETFH = 10,
	OP_LOOKUP = 15,
	OP_PUTFH = 22,
	OP_PUTROOTFH = 24,
	OP_READ = 25,
	OP_WRITE = 38,
	OP_EXCHANGE_ID = 42,
	OP_CREATE_SESSION = 43,
	OP_DESTROY_SESSION = 44,
	OP_SEQUENCE = 53,
	OP_DESTROY_CLIENTID = 57,
	OP_RECLAIM_COMPLETE = 58
};

struct sessionid4 {
	unsigned int words[4];
};

/* All zero: the anonymous one, which needs no OPEN. */
struct stateid4 {
	unsigned int words[4];
};

struct call_head4 {
	unsigned int tag_length;
	unsigned int minor_version;
	unsigned int operations;
};

struct reply_head4 {
	rpc_bytes tag;
	unsigned int operations;
};

struct result_head4 {
	unsigned int operation;
	unsigned int status;
};

/* Calls outside a session */

struct exchange_id4args {
	call_head4 head;
	operation4 operation;
	uint64_t verifier;
	rpc_bytes owner;
	unsigned int flags;
	unsigned int state_protection;
	unsigned int implementation_ids;
};

struct exchange_id4ok {
	reply_head4 head;
	result_head4 result;
	uint64_t client_id;
	unsigned int sequence;
};

union exchange_id4res switch (unsigned int status) {
case 0:
	exchange_id4ok ok;
default:
	void;
};

struct channel4 {
	unsigned int header_padding;
	unsigned int max_request;
	unsigned int max_response;
	unsigned int max_cached_response;
	unsigned int max_operations;
	unsigned int slots;
	unsigned int read_depths;
};

struct create_session4args {
	call_head4 head;
	operation4 operation;
	uint64_t client_id;
	unsigned int sequence;
	unsigned int flags;
	channel4 fore;
	channel4 back;
	unsigned int callback_program;
	unsigned int callback_flavors; /* 1 */
	unsigned int callback_flavor;  /* AUTH_NONE */
};

struct create_session4ok {
	reply_head4 head;
	result_head4 result;
	sessionid4 session;
	unsigned int sequence;
	unsigned int flags;
	channel4 fore;
};

union create_session4res switch (unsigned int status) {
case 0:
	create_session4ok ok;
default:
	void;
};

struct destroy_session4args {
	call_head4 head;
	operation4 operation;
	sessionid4 session;
};

struct destroy_clientid4args {
	call_head4 head;
	operation4 operation;
	uint64_t client_id;
};

/* Calls in a session */

struct sequence4args {
	call_head4 head;
	unsigned int operation;
	sessionid4 session;
	unsigned int sequence;
	unsigned int slot;
	unsigned int highest_slot;
	unsigned int cache_this;
};

struct sequence4ok {
	reply_head4 head;
	result_head4 result;
	sessionid4 session;
	unsigned int sequence;
	unsigned int slot;
	unsigned int highest_slot;
	unsigned int target_highest_slot;
	unsigned int flags;
};

struct reclaim_complete4args {
	sequence4args sequence;
	operation4 operation;
	bool one_file_system;
};

union putfh4args switch (operation4 operation) {
case OP_PUTFH:
	rpc_bytes handle;
default:
	void;
};

struct lookup4args {
	sequence4args sequence;
	putfh4args dir;
	operation4 lookup;
	rpc_bytes name;
	operation4 getfh;
};

struct lookup4ok {
	sequence4ok sequence;
	result_head4 putfh;
	result_head4 lookup;
	result_head4 getfh;
	rpc_bytes handle;
};

union lookup4res switch (unsigned int status) {
case 0:
	lookup4ok ok;
default:
	void;
};

struct read4args {
	sequence4args sequence;
	putfh4args file;
	operation4 operation;
	stateid4 state;
	uint64_t offset;
	unsigned int count;
};

struct read4ok {
	sequence4ok sequence;
	result_head4 putfh;
	result_head4 read;
	bool eof;
	rpc_direct data;
};

union read4res switch (unsigned int status) {
case 0:
	read4ok ok;
default:
	void;
};

struct write4args {
	sequence4args sequence;
	putfh4args file;
	operation4 operation;
	stateid4 state;
	uint64_t offset;
	unsigned int stable;
	rpc_direct data;
};

struct write4ok {
	sequence4ok sequence;
	result_head4 putfh;
	result_head4 write;
	unsigned int count;
	unsigned int committed;
};

union write4res switch (unsigned int status) {
case 0:
	write4ok ok;
default:
	void;
};
