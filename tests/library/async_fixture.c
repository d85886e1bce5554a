#include "tests/library/async_fixture.h"

#include <sched.h>

struct rig rig;

static uint64_t deadline;

bool_t xdr_direct_blob(XDR *xdr, struct blob *blob)
{
	return rpcrdma_xdr_direct(xdr, &blob->data, &blob->len, 2 * MIB);
}

bool_t xdr_whole_blob(XDR *xdr, struct blob *blob)
{
	return xdr_bytes(xdr, &blob->data, &blob->len, 2 * MIB);
}

bool_t xdr_pair(XDR *xdr, struct pair *pair)
{
	return xdr_direct_blob(xdr, &pair->first) && xdr_u_int(xdr, &pair->between) &&
	       xdr_direct_blob(xdr, &pair->second);
}

static void echo(struct rpcrdma_request *request, void *routine)
{
	xdrproc_t code = *(xdrproc_t *)routine;
	struct pair room = { 0 };

	if (rpcrdma_request_args(request, code, &room))
		rpcrdma_refuse(request, RPC_CANTDECODEARGS);
	else
		CU_ASSERT_EQUAL(rpcrdma_reply(request, code, &room), 0);
	xdr_free(code, &room);
}

void hold(struct rpcrdma_request *request, void *arg UNUSED)
{
	REQUIRE(rig.held_count < ARRAY_SIZE(rig.held));
	rig.held[rig.held_count++] = request;
}

static void serve(rpcproc_t procedure, size_t results_max, unsigned int flags,
		  rpcrdma_request_fn *handle, void *arg)
{
	REQUIRE(!rpcrdma_serve(rig.serving, PROGRAM, VERSION, procedure, results_max, flags, handle,
			       arg));
}

void rig_serve(const char *scheme)
{
	static xdrproc_t pair = PROC(xdr_pair);
	static xdrproc_t whole = PROC(xdr_whole_blob);

	REQUIRE(!rpcrdma_create(NULL, &rig.serving));
	serve(ECHO, MIB + KIB, 0, echo, &pair);
	serve(ECHO_WHOLE, MIB + 4, 0, echo, &whole);
	serve(HOLD, HELD_RESULTS_MAX, 0, hold, NULL);
	serve(HOLD_ONCE, 4, RPCRDMA_NOT_IDEMPOTENT, hold, NULL);
	REQUIRE(!rpcrdma_listen(rig.serving, url_at(scheme, rig.port).text, &rig.port));
}

void rig_start(const char *scheme)
{
	rig = (struct rig){ 0 };
	deadline = clock_now() + 2 * PATIENCE;
	rig_serve(scheme);
	REQUIRE(!rpcrdma_create(NULL, &rig.calling));
	REQUIRE(!rpcrdma_connect(rig.calling, url_at(scheme, rig.port).text, PROGRAM, VERSION,
				 &rig.client));
}

void rig_stop(void)
{
	rpcrdma_destroy(rig.calling);
	rpcrdma_destroy(rig.serving);
}

void rig_step(void)
{
	if (clock_now() > deadline)
		REQUIRE(!"in time");
	if (rig.calling)
		rpcrdma_run_once(rig.calling, false);
	if (rig.serving)
		rpcrdma_run_once(rig.serving, false);
	/* A soft device does its work on kernel threads. */
	if (on_verbs())
		sched_yield();
}

void note_done(struct rpcrdma_call *call, void *arg)
{
	rig.done++;
	if (arg)
		*(enum clnt_stat *)arg = rpcrdma_call_result(call, NULL, NULL, NULL);
}

struct rpcrdma_call *new_call(struct rpcrdma_client *client, rpcproc_t procedure,
			      size_t results_max)
{
	struct rpcrdma_call *call;

	REQUIRE(!rpcrdma_call_create(client, procedure, results_max, &call));
	REQUIRE(!rpcrdma_call_set_timeout(call, PATIENCE / MILLISECOND));
	return call;
}

void run_call(struct rpcrdma_call *call, xdrproc_t encode, void *args)
{
	unsigned int before = rig.done;

	REQUIRE(!rpcrdma_call_start(call, encode, args, note_done, NULL));
	RUN_UNTIL(rig.done > before);
}

struct rpcrdma_request *start_held(struct rpcrdma_call *call, enum clnt_stat *status)
{
	unsigned int before = rig.held_count;

	REQUIRE(!rpcrdma_call_start(call, NULL, NULL, note_done, status));
	RUN_UNTIL(rig.held_count > before);
	return rig.held[before];
}
