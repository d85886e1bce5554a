/* The program that the rig serves, in both directions. */
#include "tests/requester/rig.h"

#define JUST_OVER (RIG_INLINE + 1)

const struct shape shapes[] = {
	{ "inline", .call_whole = 5, .call_direct = 6, .reply_whole = 7, .reply_direct = 9 },
	{ "Read chunk", .call_direct = JUST_OVER },
	{ "Write chunk", .reply_direct = JUST_OVER },
	{ "Long Call", .call_whole = JUST_OVER },
	{ "Long Reply", .reply_whole = JUST_OVER },
	{ "every chunk at once", JUST_OVER, JUST_OVER, JUST_OVER, JUST_OVER, false },
	{ "reverse call", .calls_back = true },
};
const size_t shape_count = ARRAY_SIZE(shapes);

static uint8_t *pattern(uint32_t serial)
{
	static uint8_t bytes[MIB + 256];
	static bool made;

	if (!made)
		suite_random_bytes(bytes, sizeof(bytes));
	made = true;
	return bytes + serial % 256;
}

bool_t xdr_body(XDR *xdr, struct body *body)
{
	struct shape *shape = &body->shape;

	return xdr_u_int(xdr, &body->serial) && xdr_u_int(xdr, &shape->call_whole) &&
	       xdr_u_int(xdr, &shape->call_direct) && xdr_u_int(xdr, &shape->reply_whole) &&
	       xdr_u_int(xdr, &shape->reply_direct) && xdr_u_int(xdr, &shape->calls_back) &&
	       xdr_rpc_direct(xdr, &body->direct) && xdr_rpc_bytes(xdr, &body->whole);
}

struct body body_make(uint32_t serial, const struct shape *shape, bool reply)
{
	return (struct body){
		.serial = serial,
		.shape = *shape,
		.whole = { pattern(serial), reply ? shape->reply_whole : shape->call_whole },
		.direct = { .data = pattern(serial + 1),
			    .len = reply ? shape->reply_direct : shape->call_direct },
	};
}

bool body_intact(const struct body *body, bool reply)
{
	struct body due = body_make(body->serial, &body->shape, reply);

	return body->whole.len == due.whole.len && body->direct.len == due.direct.len &&
	       !memcmp(body->whole.data, due.whole.data, due.whole.len) &&
	       !memcmp(body->direct.data, due.direct.data, due.direct.len);
}

struct serving {
	struct body args;
	struct rpc_request *request;
	struct rpc_client *back;
	struct rpc_call call;
};

static struct serving *serving_of(struct rpc_request *request)
{
	return (struct serving *)request->scratch;
}

static void answer(struct rpc_request *request)
{
	const struct body *args = &serving_of(request)->args;
	struct body results = body_make(args->serial, &args->shape, true);

	rpc_reply(request, XDR_PROC(xdr_body), &results);
}

void server_release(void)
{
	REQUIRE(rig.held_count);
	answer(rig.held[0]);
	for (unsigned int i = 1; i < rig.held_count; i++)
		rig.held[i - 1] = rig.held[i];
	rig.held_count--;
}

static void called_back(struct rpc_call *call)
{
	struct serving *serving = container_of(call, struct serving, call);
	bool answered = rpc_call_decode(call, XDR_PROC(xdr_void), NULL);

	rpc_call_release(call);
	rpc_client_destroy(serving->back);
	if (answered)
		answer(serving->request);
	else
		rpc_refuse(serving->request, RPC_SYSTEMERROR);
}

static void call_back(struct rpc_request *request)
{
	struct serving *serving = serving_of(request);

	serving->request = request;
	serving->back = rpc_client_attach(request->connection);
	serving->call = (struct rpc_call){ .header = { .program = PROGRAM }, .done = called_back };
	if (serving->back && !rpc_client_call(serving->back, &serving->call, NULL, NULL, 0))
		return;
	if (serving->back)
		rpc_client_destroy(serving->back);
	rpc_refuse(request, RPC_SYSTEMERROR);
}

static void serve(struct rpc_request *request)
{
	struct body *args = &serving_of(request)->args;

	REQUIRE(rpc_decode(request, XDR_PROC(xdr_body), args) && body_intact(args, false));
	rig.log[rig.arrivals++ % ARRAY_SIZE(rig.log)] =
		(struct arrival){ request->header.xid, args->serial };
	if (rig.holding) {
		REQUIRE(rig.held_count < ARRAY_SIZE(rig.held));
		rig.held[rig.held_count++] = request;
		rig.most_held = MAX(rig.most_held, rig.held_count);
	} else if (args->shape.calls_back) {
		call_back(request);
	} else {
		answer(request);
	}
}

static const struct rpc_procedure procedures[] = {
	{ .name = "null", .handle = rpc_null },
	{ .name = "exchange", .handle = serve },
};

static const struct rpc_program program = {
	.name = "test",
	.number = PROGRAM,
	.procedures = procedures,
	.procedure_count = ARRAY_SIZE(procedures),
};

const struct rpc_table server_table = { (const struct rpc_program *const[]){ &program }, 1, NULL };
