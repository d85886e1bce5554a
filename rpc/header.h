/* The headers of ONC RPC calls and replies (RFC 5531), read in place. */
#pragma once

#include "rpc/stream.h"

#define RPC_MAX_GROUPS 16

struct rpc_cred {
	uint32_t flavor;
	/* For AUTH_SYS. */
	uint32_t uid;
	uint32_t gid;
	uint32_t group_count;
	uint32_t groups[RPC_MAX_GROUPS];
};

struct rpc_call_header {
	uint32_t xid;
	uint32_t program;
	uint32_t version;
	uint32_t procedure;
	struct rpc_cred cred;
	rpc_bytes cred_body;
	uint32_t size; /* where the arguments begin */
};

struct rpc_reply_header {
	enum clnt_stat status;
	uint32_t low; /* for the two version mismatches */
	uint32_t high;
	enum auth_stat why; /* for RPC_AUTHERROR */
	uint32_t size;	    /* where the results begin */
};

/*
 * Takes any flavour. Returns RPC_SUCCESS, RPC_VERSMISMATCH, RPC_AUTHERROR for a malformed
 * credential or verifier, or RPC_CANTDECODEARGS if the header is cut short.
 */
enum clnt_stat rpc_parse_call(const struct span *call, struct rpc_call_header *header);
/* A malformed header gives the status RPC_CANTDECODERES. */
void rpc_parse_reply(const struct span *reply, struct rpc_reply_header *header);

#define RPC_CALL_HEADER_MAX (15 * 4 + RPC_MAX_GROUPS * 4)
/* With the longest verifier. */
#define RPC_REPLY_HEADER_MAX (8 * 4 + MAX_AUTH_BYTES)

/* These write into @out and return the end. @header's cred is AUTH_NONE or AUTH_SYS. */
uint8_t *rpc_put_call(uint8_t *out, const struct rpc_call_header *header);
uint8_t *rpc_put_reply(uint8_t *out, uint32_t xid, const struct rpc_reply_header *header);
