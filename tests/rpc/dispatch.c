/* The program table and its refusals, with the server on two event threads of its own. */
#include "rpc/client.h"
#include "rpc/server.h"
#include "tests/suite.h"
#include "xprt/engine/provider.h"

#define PROGRAM 0x20000001
#define TCP_PROGRAM 0x20000002
#define THREADS 2

static struct loop *loop;
static struct loop *loops[THREADS];
static struct rpc_server servers[THREADS];
static struct xprt_listener *listener;
static struct rpc_client *client;
static struct workqueue *queue;

static void copy_inverted(struct rpc_request *request)
{
	rpc_direct *data = (rpc_direct *)request->scratch;

	for (uint32_t i = 0; i < data->len; i++)
		request->buf->data[i] = ~data->data[i];
	*data = (rpc_direct){ request->buf->data, request->buf, data->len, true };
}

static void send_inverted(struct rpc_request *request)
{
	rpc_reply(request, XDR_PROC(xdr_rpc_direct), request->scratch);
}

static void offload_inversion(struct rpc_request *request)
{
	rpc_offload(request, queue, false, copy_inverted, send_inverted);
}

static void invert(struct rpc_request *request)
{
	if (rpc_decode(request, XDR_PROC(xdr_rpc_direct), request->scratch))
		rpc_reserve(request, ((rpc_direct *)request->scratch)->len, offload_inversion);
}

static void sum_ids(struct rpc_request *request)
{
	const struct rpc_cred *cred = &request->header.cred;
	uint32_t sum = cred->uid + cred->gid;

	for (uint32_t i = 0; i < cred->group_count; i++)
		sum += cred->groups[i];
	rpc_reply(request, XDR_PROC(xdr_uint32_t), &sum);
}

static const struct rpc_procedure procedures[] = {
	{ "null", rpc_null, false }, { "invert", invert, false }, { 0 }, { "sum", sum_ids, false }
};

static const struct rpc_program *const programs[] = {
	&(struct rpc_program){ "test", PROGRAM, 2, false, procedures, 4, NULL, NULL },
	&(struct rpc_program){ "test", PROGRAM, 5, false, procedures, 4, NULL, NULL },
	&(struct rpc_program){ "tcp", TCP_PROGRAM, 1, true, procedures, 1, NULL, NULL },
};

static bool admit(struct xprt *xprt, void *arg UNUSED)
{
	return rpc_server_accept(&servers[xprt->loop->index], xprt);
}

static struct rpc_client *connect_client(enum xprt_kind kind)
{
	struct rpc_client_options options = { { *xprt_listener_address(listener) },
					      1,
					      .xprt = { kind, &iwarp_provider } };

	return rpc_client_create(loop, &options);
}

static void start(enum xprt_kind kind)
{
	static const struct rpc_table table = { programs, ARRAY_SIZE(programs), NULL };
	struct xprt_listen_options options = { .xprt = { kind, &iwarp_provider },
					       .loops = loops,
					       .loop_count = THREADS,
					       .accept = admit };

	loop = loop_create(NULL);
	queue = workqueue_create("test", 2);
	for (unsigned int i = 0; i < THREADS; i++) {
		loops[i] =
			loop_create(&(struct loop_options){ .index = i, .bulk_memory = 8 * MIB });
		REQUIRE(loops[i] && !rpc_server_init(&servers[i], loops[i], &table));
		REQUIRE(!loop_start(loops[i], "server"));
	}
	address_resolve("127.0.0.1", 0, &options.address, 1);
	REQUIRE(!xprt_listen(loop, &options, &listener));
	client = connect_client(kind);
}

static void stop(void)
{
	rpc_client_destroy(client);
	xprt_unlisten(listener);
	loop_destroy(loop);
	workqueue_destroy(queue);
	for (unsigned int i = 0; i < THREADS; i++) {
		loop_join(loops[i]);
		rpc_server_close_all(&servers[i]);
		while (!list_empty(&servers[i].connections))
			loop_run_once(loops[i], false);
		rpc_server_destroy(&servers[i]);
		CU_ASSERT_EQUAL(loops[i]->stats.buffer_bytes, 0);
		loop_destroy(loops[i]);
	}
}

static unsigned int completed;

static void done(struct rpc_call *call UNUSED)
{
	completed++;
}

static void await(unsigned int calls)
{
	while (completed < calls)
		loop_run_once(loop, true);
	completed = 0;
}

static struct rpc_reply_header exchange(const uint32_t *words, size_t count)
{
	uint32_t bytes[32];
	struct rpc_call call = { .done = done, .transport.reply_max = 100 };

	for (size_t i = 0; i < count; i++)
		bytes[i] = htobe32(words[i]);
	call.transport.message =
		(struct message){ 1, { { .data = (uint8_t *)bytes, .len = 4 * count } } };
	rpc_client_submit(client, &call);
	await(1);
	CU_ASSERT_EQUAL(call.error, 0);
	rpc_call_release(&call);
	return call.reply;
}

#define EXCHANGE(...)                                                                              \
	exchange((const uint32_t[]){ 9, CALL, __VA_ARGS__ },                                       \
		 2 + sizeof((const uint32_t[]){ __VA_ARGS__ }) / 4)
#define NO_AUTH 0, 0, 0, 0

static void count_errors(const struct rpc_tally *tally, void *sum)
{
	*(uint64_t *)sum += tally->errors;
}

static void sum_errors(void *sum)
{
	rpc_server_tallies(&servers[0], count_errors, sum);
}

static void refuses_each_bad_call_in_the_right_way(void)
{
	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		uint64_t errors = 0;

		start(kind);

		struct rpc_reply_header reply = EXCHANGE(2, PROGRAM, 4, 0, NO_AUTH);

		CU_ASSERT(reply.status == RPC_PROGVERSMISMATCH && reply.low == 2 &&
			  reply.high == 5);
		reply = EXCHANGE(3, PROGRAM, 2, 0, NO_AUTH);
		CU_ASSERT(reply.status == RPC_VERSMISMATCH && reply.low == 2 && reply.high == 2);
		reply = EXCHANGE(2, PROGRAM, 2, 0, 6, 0, 0, 0);
		CU_ASSERT(reply.status == RPC_AUTHERROR && reply.why == AUTH_BADCRED);
		CU_ASSERT_EQUAL(
			EXCHANGE(2, PROGRAM, 2, 0, AUTH_SYS, 20, 0, 0, 0, 0, 17, 0, 0).status,
			RPC_AUTHERROR);
		CU_ASSERT_EQUAL(EXCHANGE(2, PROGRAM + 9, 2, 0, NO_AUTH).status, RPC_PROGUNAVAIL);
		CU_ASSERT_EQUAL(EXCHANGE(2, PROGRAM, 2, 2, NO_AUTH).status, RPC_PROCUNAVAIL);
		CU_ASSERT_EQUAL(EXCHANGE(2, PROGRAM, 2, UINT32_MAX, NO_AUTH).status,
				RPC_PROCUNAVAIL);
		CU_ASSERT_EQUAL(EXCHANGE(2, PROGRAM, 2, 1, NO_AUTH, UINT32_MAX).status,
				RPC_CANTDECODEARGS);
		CU_ASSERT_EQUAL(EXCHANGE(2, PROGRAM).status, RPC_CANTDECODEARGS);
		loop_call(loops[0], sum_errors, &errors);
		CU_ASSERT_EQUAL(errors, 9);
		CU_ASSERT_EQUAL(EXCHANGE(2, TCP_PROGRAM, 1, 0, NO_AUTH).status,
				kind == XPRT_TCP ? RPC_SUCCESS : RPC_PROGUNAVAIL);
		CU_ASSERT_EQUAL(EXCHANGE(2, PROGRAM, 5, 0, NO_AUTH).status, RPC_SUCCESS);
		stop();
	}
}

static void passes_credentials(void)
{
	struct rpc_call call = {
		.header = { 0, PROGRAM, 2, 3, { AUTH_SYS, 1000, 200, 2, { 30, 4 } } }, .done = done
	};
	uint32_t sum = 0;

	start(XPRT_RDMA);
	REQUIRE(!rpc_client_call(client, &call, NULL, NULL, 0));
	await(1);
	CU_ASSERT(rpc_call_decode(&call, XDR_PROC(xdr_uint32_t), &sum) && sum == 1234);
	rpc_call_release(&call);
	stop();
}

static void serves_bulk_calls_on_several_threads_in_little_memory(void)
{
	static struct rpc_call calls[120];
	static uint8_t bytes[MIB];

	suite_random_bytes(bytes, sizeof(bytes));
	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		start(kind);

		struct rpc_client *clients[] = { client, connect_client(kind),
						 connect_client(kind) };

		for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
			rpc_direct data = { .data = bytes,
					    .len = 1 + suite_random() % (MIB >> i % 8) };

			calls[i] =
				(struct rpc_call){ .header = { 0, PROGRAM, 2, 1 }, .done = done };
			calls[i].transport.reply_max = 4;
			calls[i].transport.sinks[calls[i].transport.sink_count++].len = data.len;
			REQUIRE(!rpc_client_call(clients[i % 3], &calls[i],
						 XDR_PROC(xdr_rpc_direct), &data, 4));
		}
		await(ARRAY_SIZE(calls));
		for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
			rpc_direct data;
			uint8_t all = 0xff;

			REQUIRE(rpc_call_decode(&calls[i], XDR_PROC(xdr_rpc_direct), &data));
			for (uint32_t at = 0; at < data.len; at++)
				all &= data.data[at] ^ bytes[at];
			CU_ASSERT(all == 0xff && data.len == calls[i].transport.sinks[0].len);
			rpc_call_release(&calls[i]);
		}
		rpc_client_destroy(clients[1]);
		rpc_client_destroy(clients[2]);
		stop();
	}
}

CU_TestInfo cases[] = {
	CASE(refuses_each_bad_call_in_the_right_way),
	CASE(passes_credentials),
	CASE(serves_bulk_calls_on_several_threads_in_little_memory),
	CU_TEST_INFO_NULL,
};
