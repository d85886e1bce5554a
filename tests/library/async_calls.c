/* The asynchronous interface. */
#include "tests/library/async_fixture.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

static char first_buffer[MIB];
static char second_buffer[64];

static bool same(const struct blob *a, const struct blob *b)
{
	return a->len == b->len && (!a->len || !memcmp(a->data, b->data, a->len));
}

static enum clnt_stat status_of(struct rpcrdma_call *call)
{
	return rpcrdma_call_result(call, NULL, NULL, NULL);
}

static void echo_every_size(const char *scheme)
{
	rig_start(scheme);

	struct rpcrdma_call *placed = new_call(rig.client, ECHO, 12);
	struct rpcrdma_call *unplaced = new_call(rig.client, ECHO, MIB + KIB);
	struct rpcrdma_call *whole = new_call(rig.client, ECHO_WHOLE, MIB + 4);

	REQUIRE(!rpcrdma_call_set_buffer(placed, 0, first_buffer, sizeof(first_buffer)));
	REQUIRE(!rpcrdma_call_set_buffer(placed, 1, second_buffer, sizeof(second_buffer)));
	for (u_int i = 0; test_sizes[i] != UINT32_MAX; i++) {
		struct pair sent = { { pattern() + i, test_sizes[i] },
				     i,
				     { pattern() + MIB, i % 6 } };
		struct blob copy = { 0 };
		struct pair back;

		run_call(placed, PROC(xdr_pair), &sent);
		REQUIRE(rpcrdma_call_result(placed, PROC(xdr_pair), &back, NULL) == RPC_SUCCESS);
		CU_ASSERT(back.first.data == first_buffer && back.second.data == second_buffer);
		CU_ASSERT(same(&sent.first, &back.first) && same(&sent.second, &back.second));
		CU_ASSERT_EQUAL(back.between, i);

		run_call(unplaced, PROC(xdr_pair), &sent);
		REQUIRE(rpcrdma_call_result(unplaced, PROC(xdr_pair), &back, NULL) == RPC_SUCCESS);
		CU_ASSERT(same(&sent.first, &back.first) && same(&sent.second, &back.second));

		run_call(whole, PROC(xdr_whole_blob), &sent.first);
		REQUIRE(rpcrdma_call_result(whole, PROC(xdr_whole_blob), &copy, NULL) ==
			RPC_SUCCESS);
		CU_ASSERT(same(&sent.first, &copy));
		xdr_free(PROC(xdr_whole_blob), &copy);
	}
	rig_stop();
}

static void every_size_on_rdma(void)
{
	echo_every_size("rdma");
}

static void every_size_on_tcp(void)
{
	echo_every_size("tcp");
}

static void a_buffer_is_never_overrun(void)
{
	static const char zeros[64];

	rig_start("rdma");

	struct rpcrdma_call *call = new_call(rig.client, ECHO, 12);

	for (u_int room = 100; room <= 100000; room *= 1000) {
		struct pair pair = { .first = { pattern(), room + 8 } };

		memset(first_buffer, 0, sizeof(first_buffer));
		REQUIRE(!rpcrdma_call_set_buffer(call, 0, first_buffer, room));
		run_call(call, PROC(xdr_pair), &pair);
		CU_ASSERT(rpcrdma_call_result(call, PROC(xdr_pair), &pair, NULL) != RPC_SUCCESS);
		CU_ASSERT(!memcmp(first_buffer + room, zeros, sizeof(zeros)));
	}
	rig_stop();
}

static void many_at_once(void)
{
	static struct rpcrdma_call *calls[300];

	rig_start("rdma");
	for (u_int i = 0; i < ARRAY_SIZE(calls); i++) {
		calls[i] = new_call(rig.client, ECHO, 200);
		REQUIRE(!rpcrdma_call_start(calls[i], PROC(xdr_pair),
					    &(struct pair){ .between = i }, note_done, NULL));
	}
	RUN_UNTIL(rig.done == ARRAY_SIZE(calls));
	for (u_int i = 0; i < ARRAY_SIZE(calls); i++) {
		struct pair back;

		CU_ASSERT(rpcrdma_call_result(calls[i], PROC(xdr_pair), &back, NULL) ==
				  RPC_SUCCESS &&
			  back.between == i);
		rpcrdma_call_destroy(calls[i]);
	}
	rig_stop();
}

static struct rpc_err try_procedure(rpcprog_t program, rpcvers_t version, rpcproc_t procedure)
{
	struct rpcrdma_client *client;
	struct rpc_err error;

	REQUIRE(!rpcrdma_connect(rig.calling, url_at("rdma", rig.port).text, program, version,
				 &client));

	struct rpcrdma_call *call = new_call(client, procedure, 0);

	run_call(call, NULL, NULL);
	rpcrdma_call_result(call, NULL, NULL, &error);
	rpcrdma_client_destroy(client);
	return error;
}

static void refusals(void)
{
	static const enum clnt_stat reasons[] = { RPC_AUTHERROR, RPC_PROCUNAVAIL, RPC_SYSTEMERROR };

	rig_start("rdma");

	struct rpc_err mismatch = try_procedure(PROGRAM, 1, NULLPROC);
	struct rpcrdma_call *call = new_call(rig.client, HOLD, 0);

	CU_ASSERT(mismatch.re_status == RPC_PROGVERSMISMATCH && mismatch.re_vers.high == VERSION);
	CU_ASSERT_EQUAL(try_procedure(PROGRAM, VERSION, NULLPROC).re_status, RPC_SUCCESS);
	CU_ASSERT_EQUAL(try_procedure(PROGRAM, VERSION, 5000).re_status, RPC_PROCUNAVAIL);
	CU_ASSERT_EQUAL(try_procedure(PROGRAM, VERSION, ECHO).re_status, RPC_CANTDECODEARGS);
	CU_ASSERT_EQUAL(try_procedure(CALLBACK_PROGRAM, 1, NULLPROC).re_status, RPC_PROGUNAVAIL);
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		rpcrdma_refuse(start_held(call, NULL), reasons[i]);
		RUN_UNTIL(status_of(call) != RPC_INPROGRESS);
		CU_ASSERT_EQUAL(status_of(call), reasons[i]);
	}
	rpcrdma_destroy(rig.serving);
	rig.serving = NULL;
	CU_ASSERT_EQUAL(try_procedure(PROGRAM, VERSION, NULLPROC).re_errno, ECONNREFUSED);
	rig_stop();
}

static void the_server_knows_its_caller(void)
{
	gid_t groups[RPCRDMA_MAX_GROUPS + 1] = { 7, 8 };
	uid_t uid;
	gid_t gid;

	rig_start("rdma");

	struct rpcrdma_call *call = new_call(rig.client, HOLD, 0);
	struct rpcrdma_request *request = start_held(call, NULL);
	const struct sockaddr_in *peer = (const void *)rpcrdma_request_peer(request);

	CU_ASSERT_EQUAL(peer->sin_addr.s_addr, inet_addr(test_host()));
	CU_ASSERT_EQUAL(rpcrdma_request_auth_sys(request, &uid, &gid, NULL), -ENOENT);
	rpcrdma_reply(request, NULL, NULL);
	RUN_UNTIL(rig.done);

	CU_ASSERT_EQUAL(rpcrdma_client_set_auth_sys(rig.client, 1, 2, 17, groups), -EINVAL);
	CU_ASSERT_EQUAL(rpcrdma_client_set_auth_sys(rig.client, 1234, 56, 2, groups), 0);
	groups[1] = 0;
	CU_ASSERT_EQUAL(rpcrdma_request_auth_sys(start_held(call, NULL), &uid, &gid, groups), 2);
	CU_ASSERT(uid == 1234 && gid == 56 && groups[1] == 8);
	rig_stop();
}

static void the_room_for_results(void)
{
	const u_int len = HELD_RESULTS_MAX - 4;
	struct blob back;

	rig_start("rdma");

	struct rpcrdma_call *call = new_call(rig.client, HOLD, MIB);

	for (int lent = 0; lent < 2; lent++) {
		struct rpcrdma_request *request = start_held(call, NULL);
		struct blob sent = { lent ? rpcrdma_request_buffer(request, len) : first_buffer,
				     len };

		REQUIRE(sent.data);
		CU_ASSERT(!rpcrdma_request_buffer(request, lent ? KIB : SIZE_MAX));
		memcpy(sent.data, pattern(), len);
		CU_ASSERT_EQUAL(rpcrdma_reply(request, PROC(xdr_direct_blob), &sent), 0);
		memset(first_buffer, 0, len);
		RUN_UNTIL(status_of(call) != RPC_INPROGRESS);
		REQUIRE(rpcrdma_call_result(call, PROC(xdr_direct_blob), &back, NULL) ==
			RPC_SUCCESS);
		CU_ASSERT(same(&back, &(struct blob){ pattern(), len }));
	}
	CU_ASSERT_EQUAL(rpcrdma_reply(start_held(call, NULL), PROC(xdr_direct_blob),
				      &(struct blob){ pattern(), 2 * len }),
			-EMSGSIZE);
	RUN_UNTIL(status_of(call) != RPC_INPROGRESS);
	CU_ASSERT_EQUAL(status_of(call), RPC_SYSTEMERROR);
	rig_stop();
}

static void timeout_and_cancellation(void)
{
	enum clnt_stat status;

	rig_start("rdma");

	struct rpcrdma_call *call = new_call(rig.client, HOLD, 0);
	struct rpcrdma_request *request = start_held(call, &status);

	CU_ASSERT_EQUAL(rpcrdma_call_start(call, NULL, NULL, note_done, NULL), -EBUSY);
	CU_ASSERT_EQUAL(rpcrdma_call_set_timeout(call, 1), -EBUSY);
	rpcrdma_call_cancel(call);
	CU_ASSERT_EQUAL(rig.done, 0);
	RUN_UNTIL(rig.done);
	CU_ASSERT_EQUAL(status, RPC_INTR);
	rpcrdma_call_cancel(call);
	rpcrdma_reply(request, NULL, NULL);

	rpcrdma_call_set_timeout(call, 20);
	run_call(call, NULL, NULL);
	CU_ASSERT_EQUAL(status_of(call), RPC_TIMEDOUT);
	rig_stop();
	CU_ASSERT_EQUAL(rig.done, 2);
}

static void destroy_client(struct rpcrdma_call *call, void *arg)
{
	rpcrdma_client_destroy(rig.client);
	note_done(call, arg);
	CU_ASSERT_EQUAL(rpcrdma_call_start(call, NULL, NULL, note_done, NULL), -ESHUTDOWN);
	rpcrdma_call_destroy(call);
}

static void destroying_what_is_in_progress(void)
{
	enum clnt_stat status[3];

	rig_start("rdma");
	run_call(new_call(rig.client, NULLPROC, 0), NULL, NULL);

	struct rpcrdma_call *call = new_call(rig.client, HOLD, 0);

	start_held(call, &status[0]);
	start_held(new_call(rig.client, HOLD, MIB), &status[1]);
	rpcrdma_call_destroy(call);
	REQUIRE(!rpcrdma_call_start(new_call(rig.client, NULLPROC, 0), NULL, NULL, destroy_client,
				    &status[2]));
	RUN_UNTIL(rig.done == 4);
	CU_ASSERT(status[0] == RPC_INTR && status[1] == RPC_INTR && status[2] == RPC_SUCCESS);
	rig_stop();
	CU_ASSERT_EQUAL(rig.done, 4);

	rig_start("rdma");
	start_held(new_call(rig.client, HOLD, MIB), &status[2]);
	rig_stop();
	CU_ASSERT(rig.done == 1 && status[2] == RPC_INTR);
}

static void a_call_outlasts_its_server(void)
{
	enum clnt_stat status;

	rig_start("rdma");
	start_held(new_call(rig.client, HOLD, 0), &status);
	rpcrdma_destroy(rig.serving);
	rig_serve("rdma");
	RUN_UNTIL(rig.held_count == 2);
	rpcrdma_reply(rig.held[1], NULL, NULL);
	RUN_UNTIL(rig.done);
	CU_ASSERT_EQUAL(status, RPC_SUCCESS);
	rig_stop();
}

/* Giving up a call whose memory the server can reach ends the connection under the other one. */
static void a_retransmission_does_not_run_twice(void)
{
	u_int word = 42;

	rig_start("rdma");

	struct rpcrdma_call *null = new_call(rig.client, NULLPROC, 0);
	struct rpcrdma_call *once = new_call(rig.client, HOLD_ONCE, 4);
	struct rpcrdma_call *exposed = new_call(rig.client, HOLD, MIB);

	run_call(null, NULL, NULL);

	struct rpcrdma_request *request = start_held(once, NULL);

	start_held(exposed, NULL);
	rpcrdma_call_cancel(exposed);
	RUN_UNTIL(rig.done == 2);
	rpcrdma_reply(request, PROC(xdr_u_int), &word);
	RUN_UNTIL(rig.done == 3 || rig.held_count > 2);
	word = 0;
	CU_ASSERT(rpcrdma_call_result(once, PROC(xdr_u_int), &word, NULL) == RPC_SUCCESS &&
		  word == 42);
	rig_stop();
}

static struct {
	pthread_t work;
	pthread_t process;
	u_int result;
} seen;

static void work(struct rpcrdma_request *request UNUSED, void *word)
{
	seen.work = pthread_self();
	*(u_int *)word = 99;
}

static void resume(struct rpcrdma_request *request, void *word)
{
	rpcrdma_reply(request, PROC(xdr_u_int), word);
}

static void process(struct rpcrdma_call *call, void *arg UNUSED)
{
	seen.process = pthread_self();
	rpcrdma_call_result(call, PROC(xdr_u_int), &seen.result, NULL);
}

static void workers_on_both_sides(void)
{
	u_int word;

	rig_start("rdma");

	struct rpcrdma_call *call = new_call(rig.client, HOLD, 4);

	REQUIRE(!rpcrdma_call_set_process(call, process));
	rpcrdma_request_offload(start_held(call, NULL), work, resume, &word);
	RUN_UNTIL(rig.done);
	CU_ASSERT_EQUAL(seen.result, 99);
	CU_ASSERT(!pthread_equal(seen.work, pthread_self()));
	CU_ASSERT(!pthread_equal(seen.process, pthread_self()));
	/* The context waits for work that is under way. */
	word = 0;
	rpcrdma_request_offload(start_held(call, NULL), work, resume, &word);
	rig_stop();
	CU_ASSERT_EQUAL(word, 99);
}

static void call_back(const char *scheme)
{
	struct rpcrdma_client *back;
	struct rpc_err error;
	u_int word = 7;

	rig_start(scheme);
	REQUIRE(!rpcrdma_serve(rig.calling, CALLBACK_PROGRAM, 1, 1, 4, RPCRDMA_REVERSE, hold,
			       NULL));
	REQUIRE(!rpcrdma_connect_back(start_held(new_call(rig.client, HOLD, 0), NULL),
				      CALLBACK_PROGRAM, 1, &back));

	/* While the only forward credit is taken. */
	struct rpcrdma_call *call = new_call(back, 1, 4);
	struct rpcrdma_request *request = start_held(call, NULL);

	CU_ASSERT_EQUAL(
		rpcrdma_connect_back(request, PROGRAM, 1, &(struct rpcrdma_client *){ NULL }),
		-EINVAL);
	rpcrdma_reply(request, PROC(xdr_u_int), &word);
	RUN_UNTIL(rig.done);
	word = 0;
	CU_ASSERT(rpcrdma_call_result(call, PROC(xdr_u_int), &word, NULL) == RPC_SUCCESS &&
		  word == 7);

	start_held(call, NULL);
	rpcrdma_client_destroy(rig.client);
	RUN_UNTIL(rig.done == 3);
	CU_ASSERT(rpcrdma_call_result(call, NULL, NULL, &error) == RPC_CANTRECV &&
		  error.re_errno == ECONNRESET);
	run_call(call, NULL, NULL);
	CU_ASSERT_EQUAL(status_of(call), RPC_CANTRECV);
	CU_ASSERT_EQUAL(rpcrdma_connect_back(rig.held[0], CALLBACK_PROGRAM, 1, &back), -ECONNRESET);
	rig_stop();
}

static void reverse_calls(void)
{
	call_back("rdma");
	call_back("tcp");
}

static void stop_context(void *context)
{
	rig.done++;
	rpcrdma_stop(context);
}

static void *post_stop(void *context)
{
	rpcrdma_post(context, stop_context, context);
	return NULL;
}

static void posting_from_another_thread(void)
{
	pthread_t thread;

	rig_start("rdma");
	for (unsigned int round = 1; round <= 2; round++) {
		REQUIRE(!pthread_create(&thread, NULL, post_stop, rig.serving));
		rpcrdma_run(rig.serving);
		pthread_join(thread, NULL);
		CU_ASSERT_EQUAL(rig.done, round);
	}
	rig_stop();
}

static void the_limit_on_connections(void)
{
	rig_start("rdma");
	run_call(new_call(rig.client, NULLPROC, 0), NULL, NULL);
	REQUIRE(!rpcrdma_set_option(rig.serving, RPCRDMA_MAX_CONNECTIONS, 1));
	CU_ASSERT_EQUAL(try_procedure(PROGRAM, VERSION, NULLPROC).re_status, RPC_CANTRECV);
	rig_stop();
}

static void bad_arguments(void)
{
	struct rpcrdma *context;
	struct rpcrdma_call *call;

	CU_ASSERT_EQUAL(rpcrdma_create("infiniband", &context), -EINVAL);
	rig_start("rdma");
	context = rig.serving;
	CU_ASSERT_EQUAL(rpcrdma_set_option(context, RPCRDMA_CREDITS, 0), -EINVAL);
	CU_ASSERT_EQUAL(rpcrdma_set_option(context, RPCRDMA_CREDITS, 1025), -EINVAL);
	CU_ASSERT_EQUAL(rpcrdma_set_option(context, RPCRDMA_INLINE_SIZE, 1000), -EINVAL);
	CU_ASSERT_EQUAL(rpcrdma_listen(context, "udp://127.0.0.1", NULL), -EINVAL);
	CU_ASSERT_EQUAL(rpcrdma_listen(context, url_at("rdma", rig.port).text, NULL), -EADDRINUSE);
	CU_ASSERT_EQUAL(rpcrdma_serve(context, PROGRAM, VERSION, ECHO, 0, 0, hold, NULL), -EEXIST);
	CU_ASSERT_EQUAL(rpcrdma_serve(context, PROGRAM, 1, 1024, 0, 0, hold, NULL), -EINVAL);
	CU_ASSERT_EQUAL(rpcrdma_serve(context, PROGRAM, 1, 1, 2 * MIB, 0, hold, NULL), -EMSGSIZE);
	CU_ASSERT_EQUAL(rpcrdma_call_create(rig.client, 1, 2 * MIB, &call), -EMSGSIZE);

	call = new_call(rig.client, ECHO_WHOLE, 0);
	CU_ASSERT_EQUAL(status_of(call), RPC_FAILED);
	CU_ASSERT_EQUAL(rpcrdma_call_set_buffer(call, 1, first_buffer, 1), -EINVAL);
	CU_ASSERT_EQUAL(rpcrdma_call_start(call, PROC(xdr_whole_blob),
					   &(struct blob){ pattern(), 2 * MIB }, note_done, NULL),
			-EMSGSIZE);
	rig_stop();
	CU_ASSERT_EQUAL(rig.done, 0);
}

static bool try_to_create(void)
{
	struct rpcrdma *context = NULL;
	int error = rpcrdma_create(NULL, &context);

	CU_ASSERT(!error || means_no_descriptor(-error));
	rpcrdma_destroy(context);
	return !error;
}

static void descriptors_run_out(void)
{
	starve_of_descriptors(try_to_create);
}

CU_TestInfo cases[] = {
	CASE(every_size_on_rdma),
	CASE(every_size_on_tcp),
	CASE(a_buffer_is_never_overrun),
	CASE(many_at_once),
	CASE(refusals),
	CASE(the_server_knows_its_caller),
	CASE(the_room_for_results),
	CASE(timeout_and_cancellation),
	CASE(destroying_what_is_in_progress),
	CASE(a_call_outlasts_its_server),
	CASE(a_retransmission_does_not_run_twice),
	CASE(workers_on_both_sides),
	CASE(reverse_calls),
	CASE(posting_from_another_thread),
	CASE(the_limit_on_connections),
	CASE(bad_arguments),
	CASE(descriptors_run_out),
	CU_TEST_INFO_NULL,
};
