#include "rpc/header.h"

#define MAX_MACHINE_NAME_BYTES 255

static bool parse_auth_sys(struct cursor in, struct rpc_cred *cred)
{
	uint32_t stamp;
	uint32_t name_len;

	if (!cursor_u32(&in, &stamp) || !cursor_opaque(&in, MAX_MACHINE_NAME_BYTES, &name_len) ||
	    !cursor_u32(&in, &cred->uid) || !cursor_u32(&in, &cred->gid) ||
	    !cursor_u32(&in, &cred->group_count) || cred->group_count > RPC_MAX_GROUPS)
		return false;
	for (uint32_t i = 0; i < cred->group_count; i++)
		if (!cursor_u32(&in, &cred->groups[i]))
			return false;
	return true;
}

enum clnt_stat rpc_parse_call(const struct span *call, struct rpc_call_header *header)
{
	struct cursor in = { call->data, call->len };
	const uint8_t *fixed = cursor_take(&in, 7 * sizeof(uint32_t));
	uint32_t verifier_flavor;
	uint32_t verifier_len;

	if (!fixed)
		return RPC_CANTDECODEARGS;
	header->xid = load_be32(fixed);
	header->program = load_be32(fixed + 12);
	header->version = load_be32(fixed + 16);
	header->procedure = load_be32(fixed + 20);
	header->cred.flavor = load_be32(fixed + 24);
	header->cred.group_count = 0;
	if (load_be32(fixed + 8) != RPC_MSG_VERSION)
		return RPC_VERSMISMATCH;
	header->cred_body.data = cursor_opaque(&in, MAX_AUTH_BYTES, &header->cred_body.len);
	if (!header->cred_body.data || !cursor_u32(&in, &verifier_flavor) ||
	    !cursor_opaque(&in, MAX_AUTH_BYTES, &verifier_len))
		return RPC_AUTHERROR;
	if (header->cred.flavor == AUTH_SYS &&
	    !parse_auth_sys((struct cursor){ header->cred_body.data, header->cred_body.len },
			    &header->cred))
		return RPC_AUTHERROR;
	header->size = call->len - (uint32_t)in.left;
	return RPC_SUCCESS;
}

uint8_t *rpc_put_call(uint8_t *out, const struct rpc_call_header *header)
{
	const struct rpc_cred *cred = &header->cred;
	uint32_t groups = MIN(cred->group_count, RPC_MAX_GROUPS);
	uint8_t *p = store_be32(store_be32(store_be32(out, header->xid), CALL), RPC_MSG_VERSION);

	p = store_be32(store_be32(store_be32(p, header->program), header->version),
		       header->procedure);
	p = store_be32(p, cred->flavor);
	if (cred->flavor == AUTH_SYS) {
		/* The length; then no stamp and no machine name, which servers do not use. */
		p = store_be64(store_be32(p, (5 + groups) * BYTES_PER_XDR_UNIT), 0);
		p = store_be32(store_be32(store_be32(p, cred->uid), cred->gid), groups);
		for (uint32_t i = 0; i < groups; i++)
			p = store_be32(p, cred->groups[i]);
	} else {
		p = store_be32(p, 0);
	}
	return store_be32(store_be32(p, AUTH_NONE), 0);
}

/* By enum accept_stat. */
static const enum clnt_stat accepted_statuses[] = {
	RPC_SUCCESS,	 RPC_PROGUNAVAIL,    RPC_PROGVERSMISMATCH,
	RPC_PROCUNAVAIL, RPC_CANTDECODEARGS, RPC_SYSTEMERROR,
};

static bool has_range(enum clnt_stat status)
{
	return status == RPC_VERSMISMATCH || status == RPC_PROGVERSMISMATCH;
}

static enum clnt_stat parse_status(struct cursor *in, struct rpc_reply_header *header)
{
	const uint8_t *fixed = cursor_take(in, 4 * sizeof(uint32_t));
	uint32_t word;

	if (!fixed || load_be32(fixed + 4) != REPLY)
		return RPC_CANTDECODERES;
	if (load_be32(fixed + 8) == MSG_ACCEPTED) {
		if (!cursor_opaque(in, MAX_AUTH_BYTES, &word) || !cursor_u32(in, &word) ||
		    word >= ARRAY_SIZE(accepted_statuses))
			return RPC_CANTDECODERES;
		return accepted_statuses[word];
	}
	if (load_be32(fixed + 8) != MSG_DENIED)
		return RPC_CANTDECODERES;
	if (load_be32(fixed + 12) == RPC_MISMATCH)
		return RPC_VERSMISMATCH;
	if (load_be32(fixed + 12) != AUTH_ERROR || !cursor_u32(in, &word))
		return RPC_CANTDECODERES;
	header->why = word;
	return RPC_AUTHERROR;
}

void rpc_parse_reply(const struct span *reply, struct rpc_reply_header *header)
{
	struct cursor in = { reply->data, reply->len };

	header->status = parse_status(&in, header);
	if (has_range(header->status) &&
	    !(cursor_u32(&in, &header->low) && cursor_u32(&in, &header->high)))
		header->status = RPC_CANTDECODERES;
	header->size = reply->len - (uint32_t)in.left;
}

uint8_t *rpc_put_reply(uint8_t *out, uint32_t xid, const struct rpc_reply_header *header)
{
	uint8_t *p = store_be32(store_be32(out, xid), REPLY);
	uint32_t accepted = 0;

	if (header->status == RPC_AUTHERROR)
		return store_be32(store_be32(store_be32(p, MSG_DENIED), AUTH_ERROR), header->why);
	if (header->status == RPC_VERSMISMATCH) {
		p = store_be32(store_be32(p, MSG_DENIED), RPC_MISMATCH);
	} else {
		while (accepted < SYSTEM_ERR && accepted_statuses[accepted] != header->status)
			accepted++;
		p = store_be32(store_be32(store_be32(p, MSG_ACCEPTED), AUTH_NONE), 0);
		p = store_be32(p, accepted);
	}
	return has_range(header->status) ? store_be32(store_be32(p, header->low), header->high) : p;
}
