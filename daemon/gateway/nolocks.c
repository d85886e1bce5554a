/*
 * A lock manager knows its clients by address, and after a restart of either side tells the other
 * at that address. Behind a gateway the news would never arrive, and locks would vanish or stay
 * for ever, in silence. With no NLM at all, Linux would wait for one for ever; this gives ENOLCK.
 */
#include "daemon/gateway/programs.h"
#include "xprt/base/log.h"

#define NLM4_GRANTED 0
#define NLM4_DENIED_NOLOCKS 2
#define COOKIE_MAX 1024

/* Every argument opens with the cookie, and every result is that and a status. */
struct nlm_answer {
	rpc_bytes cookie;
	uint32_t status;
};

static bool_t decode_cookie(XDR *xdr, rpc_bytes *cookie)
{
	return xdr_rpc_bytes(xdr, cookie) && cookie->len <= COOKIE_MAX;
}

static bool_t encode_answer(XDR *xdr, struct nlm_answer *answer)
{
	return xdr_rpc_bytes(xdr, &answer->cookie) && xdr_uint32_t(xdr, &answer->status);
}

static void answer_with(struct rpc_request *request, uint32_t status)
{
	struct nlm_answer answer = { .status = status };

	if (rpc_decode(request, XDR_PROC(decode_cookie), &answer.cookie))
		rpc_reply(request, XDR_PROC(encode_answer), &answer);
}

static void deny(struct rpc_request *request)
{
	log_warning("%s: refused an NFSv3 lock, which could not be recovered across a gateway; "
		    "mount with vers=4 or nolock",
		    address_format_host(&request->transport->xprt->peer).text);
	request->failed = true;
	answer_with(request, NLM4_DENIED_NOLOCKS);
}

static void release_nothing(struct rpc_request *request)
{
	answer_with(request, NLM4_GRANTED);
}

static const struct rpc_procedure procedures[] = {
	{ "NULL", .handle = rpc_null },
	{ "TEST", .handle = deny },
	{ "LOCK", .handle = deny },
	{ "CANCEL", .handle = release_nothing },
	{ "UNLOCK", .handle = release_nothing },
};

const struct rpc_program nolocks_program = {
	.name = "nlm",
	.number = PROGRAM_NLM,
	.version = 4,
	.tcp_only = true,
	.procedures = procedures,
	.procedure_count = ARRAY_SIZE(procedures),
};
