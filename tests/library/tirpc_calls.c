/* The CLIENT and the SVCXPRT. */
#include "tests/library/tirpc_fixture.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <rpc/rpc_com.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static CLIENT *start(rpcprog_t program, rpcvers_t version)
{
	server_start(0);
	return rdma_client(program, version);
}

static void finish(CLIENT *client)
{
	clnt_destroy(client);
	server_stop();
}

static struct rpc_err error_of(CLIENT *client)
{
	struct rpc_err error;

	clnt_geterr(client, &error);
	return error;
}

static enum clnt_stat fetch(CLIENT *client, rpcproc_t procedure, u_int len)
{
	blob back = { 0 };
	enum clnt_stat status =
		clnt_call(client, procedure, PROC(xdr_u_int), &len, PROC(xdr_blob), &back, patient);

	if (status == RPC_SUCCESS)
		CU_ASSERT(back.blob_len == len && !memcmp(back.blob_val, pattern(), len));
	clnt_freeres(client, PROC(xdr_blob), &back);
	return status;
}

static void every_size_beside_tcp(void)
{
	CLIENT *rdma = start(ECHO_PROGRAM, ECHO_V1);
	CLIENT *tcp = tcp_client(ECHO_PROGRAM, ECHO_V1);

	CU_ASSERT_EQUAL(call_void(rdma, NULLPROC), RPC_SUCCESS);
	for (uint32_t i = 0; test_sizes[i] != UINT32_MAX; i++) {
		CU_ASSERT(echoes(rdma, i, test_sizes[i]));
		CU_ASSERT(echoes(tcp, i, test_sizes[i]));
	}
	clnt_destroy(tcp);
	finish(rdma);
}

static void too_large(void)
{
	CLIENT *client = start(ECHO_PROGRAM, ECHO_V1);
	u_int limit = 100;

	CU_ASSERT(!echoes(client, 0, 2 * MIB));
	CU_ASSERT_EQUAL(error_of(client).re_status, RPC_CANTENCODEARGS);
	clnt_control(client, CLSET_PROG, &(rpcprog_t){ ODD_PROGRAM });
	clnt_control(client, CLSET_VERS, &(rpcvers_t){ ODD_V2 });
	CU_ASSERT_EQUAL(fetch(client, ODD_FETCH, 2 * MIB), RPC_SYSTEMERROR);
	CU_ASSERT_EQUAL(fetch(client, ODD_FETCH, MIB), RPC_SUCCESS);
	CU_ASSERT(clnt_control(client, RPCRDMA_CLSET_RESULTS_MAX, &limit));
	CU_ASSERT_EQUAL(fetch(client, ODD_FETCH, MIB), RPC_SYSTEMERROR);
	CU_ASSERT_EQUAL(fetch(client, ODD_FETCH, 96), RPC_SUCCESS);
	CU_ASSERT(!clnt_control(client, RPCRDMA_CLSET_RESULTS_MAX, &(u_int){ 2 * MIB }));
	CU_ASSERT(clnt_control(client, RPCRDMA_CLGET_RESULTS_MAX, &limit) && limit == 100);
	finish(client);
}

static bool_t encode_from_scratch(XDR *xdr, const u_int *len)
{
	blob data = { *len, malloc(*len) };

	if (!data.blob_val)
		return FALSE;
	memcpy(data.blob_val, pattern(), *len);

	bool_t done = xdr_blob(xdr, &data);

	explicit_bzero(data.blob_val, *len);
	free(data.blob_val);
	return done;
}

static void a_routine_may_free_what_it_encoded(void)
{
	CLIENT *client = start(ECHO_PROGRAM, ECHO_V1);
	u_int len = MIB;
	blob back = { 0 };

	REQUIRE(clnt_call(client, ECHO, PROC(encode_from_scratch), &len, PROC(xdr_blob), &back,
			  patient) == RPC_SUCCESS);
	CU_ASSERT(back.blob_len == len && !memcmp(back.blob_val, pattern(), len));
	clnt_freeres(client, PROC(xdr_blob), &back);
	finish(client);
}

static void refusals(void)
{
	CLIENT *client = start(ODD_PROGRAM, ODD_V2);
	u_int word;

	CU_ASSERT_EQUAL(call_void(client, 99), RPC_PROCUNAVAIL);
	CU_ASSERT_EQUAL(call_void(client, ODD_FETCH), RPC_CANTDECODEARGS);
	CU_ASSERT_EQUAL(call_void(client, ODD_TOO_WEAK), RPC_AUTHERROR);
	CU_ASSERT_EQUAL(error_of(client).re_why, AUTH_TOOWEAK);
	CU_ASSERT_EQUAL(clnt_call(client, ODD_CALLER, NULL, NULL, PROC(xdr_u_int), &word, patient),
			RPC_CANTDECODERES);
	clnt_control(client, CLSET_VERS, &(rpcvers_t){ 7 });
	CU_ASSERT_EQUAL(call_void(client, NULLPROC), RPC_PROGVERSMISMATCH);
	CU_ASSERT(error_of(client).re_vers.low == ODD_V2 &&
		  error_of(client).re_vers.high == ODD_V2);
	clnt_control(client, CLSET_PROG, &(rpcprog_t){ ODD_PROGRAM + 1 });
	CU_ASSERT_EQUAL(call_void(client, NULLPROC), RPC_PROGUNAVAIL);
	finish(client);
}

static void the_server_knows_its_caller(void)
{
	CLIENT *client = start(ODD_PROGRAM, ODD_V2);

	CU_ASSERT_EQUAL(call_void(client, ODD_CALLER), RPC_SUCCESS);
	CU_ASSERT_EQUAL(server.caller.flavor, AUTH_NONE);
	CU_ASSERT_EQUAL(server.caller.address.sin_addr.s_addr, inet_addr(test_host()));
	CU_ASSERT_STRING_EQUAL(server.caller.netid, "rdma");

	client->cl_auth = authunix_create("host", 1234, 56, 3, (gid_t[]){ 7, 8, 9 });
	CU_ASSERT_EQUAL(call_void(client, ODD_CALLER), RPC_SUCCESS);
	CU_ASSERT(server.caller.flavor == AUTH_SYS && server.caller.uid == 1234);
	CU_ASSERT(server.caller.gid == 56 && server.caller.group_count == 3);
	auth_destroy(client->cl_auth);
	finish(client);
}

static struct {
	int refreshes;
	int wraps;
	int unwraps;
	bool valid;
	struct auth_ops *plain;
} flavor;

static int count_refresh(AUTH *auth UNUSED, void *reply UNUSED)
{
	return ++flavor.refreshes;
}

static int judge_verifier(AUTH *auth UNUSED, struct opaque_auth *verifier UNUSED)
{
	return flavor.valid;
}

static int count_wrap(AUTH *auth, XDR *xdr, xdrproc_t routine, caddr_t object)
{
	++*(xdr->x_op == XDR_ENCODE ? &flavor.wraps : &flavor.unwraps);
	return flavor.plain->ah_wrap(auth, xdr, routine, object);
}

static void the_authenticator_has_its_say(void)
{
	CLIENT *client = start(ODD_PROGRAM, ODD_V2);
	AUTH auth = *client->cl_auth;
	struct auth_ops ops = *auth.ah_ops;

	flavor.plain = auth.ah_ops;
	ops.ah_refresh = count_refresh;
	ops.ah_validate = judge_verifier;
	ops.ah_wrap = ops.ah_unwrap = count_wrap;
	auth.ah_ops = &ops;
	client->cl_auth = &auth;
	CU_ASSERT_EQUAL(call_void(client, ODD_CALLER), RPC_AUTHERROR);
	CU_ASSERT_EQUAL(error_of(client).re_why, AUTH_INVALIDRESP);
	flavor.valid = true;
	CU_ASSERT_EQUAL(call_void(client, ODD_CALLER), RPC_SUCCESS);
	CU_ASSERT(flavor.wraps == 2 && flavor.unwraps == 1 && !flavor.refreshes);
	CU_ASSERT_EQUAL(call_void(client, ODD_TOO_WEAK), RPC_AUTHERROR);
	CU_ASSERT(flavor.refreshes == 2 && server.odd_calls == 5);
	finish(client);
}

static void controls(void)
{
	CLIENT *client = start(ODD_PROGRAM, ODD_V2);
	struct sockaddr_in address;
	struct timeval timeout;
	struct netbuf netbuf;
	uint32_t word;

	CU_ASSERT(clnt_control(client, CLSET_XID, &(uint32_t){ 77 }));
	CU_ASSERT_EQUAL(call_void(client, ODD_CALLER), RPC_SUCCESS);
	CU_ASSERT(clnt_control(client, CLGET_XID, &word) && word == 77);
	CU_ASSERT(clnt_control(client, CLGET_PROG, &word) && word == ODD_PROGRAM);
	CU_ASSERT(clnt_control(client, CLGET_VERS, &word) && word == ODD_V2);
	CU_ASSERT(clnt_control(client, CLGET_TIMEOUT, &timeout) &&
		  timeout.tv_sec == patient.tv_sec);
	CU_ASSERT(!clnt_control(client, CLSET_TIMEOUT, &(struct timeval){ .tv_sec = -1 }));
	CU_ASSERT(clnt_control(client, CLGET_SERVER_ADDR, &address) &&
		  ntohs(address.sin_port) == server.rdma_port);
	CU_ASSERT(clnt_control(client, CLGET_SVC_ADDR, &netbuf) && netbuf.len == sizeof(address) &&
		  !memcmp(netbuf.buf, &address, sizeof(address)));
	CU_ASSERT(clnt_control(client, CLSET_FD_CLOSE, NULL));
	CU_ASSERT(!clnt_control(client, CLGET_FD, &word));
	CU_ASSERT(!clnt_control(client, CLGET_XID, NULL));
	CU_ASSERT_STRING_EQUAL(client->cl_netid, "rdma");
	finish(client);
}

static void *call_block(void *client)
{
	return call_void(client, ODD_BLOCK) == RPC_SUCCESS ? client : NULL;
}

static void a_timeout_during_a_slow_procedure(void)
{
	CLIENT *slow = start(ODD_PROGRAM, ODD_V2);
	pthread_t thread;
	void *succeeded;

	REQUIRE(!pthread_create(&thread, NULL, call_block, slow));
	sem_wait(&server.blocked);

	/* Connections are still accepted. */
	CLIENT *client = rdma_client(ODD_PROGRAM, ODD_V2);
	uint64_t began = clock_now();

	clnt_control(client, CLSET_TIMEOUT, &(struct timeval){ .tv_usec = 50000 });
	CU_ASSERT_EQUAL(call_void(client, ODD_CALLER), RPC_TIMEDOUT);
	CU_ASSERT(clock_now() - began >= 50 * MILLISECOND);
	sem_post(&server.unblock);
	pthread_join(thread, &succeeded);
	CU_ASSERT(succeeded != NULL);
	clnt_control(client, CLSET_TIMEOUT, (void *)&patient);
	CU_ASSERT_EQUAL(fetch(client, ODD_FETCH, 5000), RPC_SUCCESS);
	clnt_destroy(slow);
	finish(client);
}

static void one_way_calls_arrive_in_order(void)
{
	CLIENT *client = start(ODD_PROGRAM, ODD_V2);
	const struct timeval zero = { 0 };
	uint64_t sequence = 0;

	for (const uint32_t *len = test_sizes; *len != UINT32_MAX; len++) {
		blob data = { *len, pattern() };
		xdrproc_t decode = *len % 2 ? PROC(xdr_void) : NULL;

		CU_ASSERT_EQUAL(
			clnt_call(client, ODD_ONE_WAY, PROC(xdr_blob), &data, decode, NULL, zero),
			decode ? RPC_TIMEDOUT : RPC_SUCCESS);
		sequence = sequence * 31 + *len;
	}
	CU_ASSERT_EQUAL(server.sequence, sequence);
	finish(client);
}

static void a_lost_call_is_not_sent_again(void)
{
	CLIENT *client = start(ODD_PROGRAM, ODD_V2);

	CU_ASSERT_EQUAL(call_void(client, ODD_HANG_UP), RPC_CANTRECV);
	CU_ASSERT_EQUAL(error_of(client).re_errno, ECONNRESET);
	CU_ASSERT_EQUAL(fetch(client, ODD_LAST_WORD, MIB), RPC_SUCCESS);
	CU_ASSERT_EQUAL(server.odd_calls, 2);
	finish(client);
}

static void the_server_restarts(void)
{
	CLIENT *client = start(ECHO_PROGRAM, ECHO_V1);

	CU_ASSERT(echoes(client, 0, 10));
	server_stop();
	/* The first may still meet the old connection. */
	CU_ASSERT(!echoes(client, 0, 10) && !echoes(client, 0, 10));
	CU_ASSERT_EQUAL(error_of(client).re_errno, ECONNREFUSED);
	server_start(server.rdma_port);
	CU_ASSERT(echoes(client, 0, 100000));
	finish(client);
}

static void a_procedure_destroys_the_listener(void)
{
	CLIENT *client = start(ODD_PROGRAM, ODD_V2);

	CU_ASSERT_EQUAL(call_void(client, ODD_UNLISTEN), RPC_SUCCESS);
	finish(client);
	CU_ASSERT(!rpcrdma_clnt_create(url_at("rdma", server.rdma_port).text, ODD_PROGRAM, ODD_V2));
	CU_ASSERT_EQUAL(rpc_createerr.cf_error.re_errno, ECONNREFUSED);
}

static atomic_bool enough;
static atomic_uint echoed;

static void *keep_calling(void *client)
{
	while (!enough) {
		uint32_t turn = echoed++;

		if (!echoes(client, turn % 1000, turn % 64 ? 64 : 20000))
			return NULL;
	}
	return client;
}

/* Two of the threads share a handle. */
static void threads_do_not_starve_tcp(void)
{
	CLIENT *shared = start(ECHO_PROGRAM, ECHO_V1);
	CLIENT *clients[] = { shared, shared, rdma_client(ECHO_PROGRAM, ECHO_V1) };
	CLIENT *tcp = tcp_client(ECHO_PROGRAM, ECHO_V1);
	pthread_t threads[ARRAY_SIZE(clients)];
	void *succeeded;

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		REQUIRE(!pthread_create(&threads[i], NULL, keep_calling, clients[i]));
	for (uint32_t i = 0; i < 50 || (echoed < 200 && i < 100000); i++)
		CU_ASSERT(echoes(tcp, i, 64));
	enough = true;
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		pthread_join(threads[i], &succeeded);
		CU_ASSERT(succeeded != NULL);
	}
	clnt_destroy(tcp);
	clnt_destroy(clients[2]);
	finish(shared);
}

static uint64_t cpu_time(void)
{
	return (uint64_t)clock() * (SECOND / CLOCKS_PER_SEC);
}

static void an_idle_server_sleeps(void)
{
	CLIENT *client = start(ECHO_PROGRAM, ECHO_V1);
	bool slept = false;

	CU_ASSERT(echoes(client, 0, MIB));
	for (int i = 0; i < 20 && !slept; i++) {
		uint64_t before = cpu_time();

		usleep(100000);
		slept = cpu_time() - before < 2 * MILLISECOND;
	}
	CU_ASSERT(slept);
	CU_ASSERT(echoes(client, 0, MIB));
	finish(client);
}

static void bad_urls(void)
{
	static const char *const urls[] = { NULL,
					    "",
					    "host",
					    "tcp://127.0.0.1:1",
					    "rdma://",
					    "rdma://127.0.0.1:1/path",
					    "rdma://127.0.0.1:65536" };

	for (size_t i = 0; i < ARRAY_SIZE(urls); i++) {
		CU_ASSERT(!rpcrdma_svc_create(urls[i]) && errno == EINVAL);
		CU_ASSERT(!rpcrdma_clnt_create(urls[i], 1, 1));
		CU_ASSERT(rpc_createerr.cf_stat == RPC_SYSTEMERROR &&
			  rpc_createerr.cf_error.re_errno == EINVAL);
	}
	server_start(0);
	CU_ASSERT(!rpcrdma_svc_create(url_at("rdma", server.rdma_port).text) &&
		  errno == EADDRINUSE);
	server_stop();
}

static bool try_to_listen(void)
{
	SVCXPRT *xprt = rpcrdma_svc_create(url_at("rdma", 0).text);

	if (xprt)
		svc_destroy(xprt);
	else
		CU_ASSERT(means_no_descriptor(errno));
	return xprt != NULL;
}

static void descriptors_run_out(void)
{
	starve_of_descriptors(try_to_listen);
}

#define TABLE_SIZE 200

/* libtirpc sizes its table of descriptors once, from the limit that it then finds. */
__attribute__((constructor)) static void keep_the_table_small(void)
{
	struct rlimit usual;

	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ TABLE_SIZE, usual.rlim_max });
	_rpc_dtablesize();
	setrlimit(RLIMIT_NOFILE, &usual);
}

static void a_descriptor_beyond_the_table(void)
{
	CLIENT *served = start(ECHO_PROGRAM, ECHO_V1);
	int fillers[TABLE_SIZE];

	REQUIRE(_rpc_dtablesize() == TABLE_SIZE && echoes(served, 0, 1));
	for (size_t i = 0; i < ARRAY_SIZE(fillers); i++)
		fillers[i] = dup(STDOUT_FILENO);

	CLIENT *refused = rdma_client(ECHO_PROGRAM, ECHO_V1);

	CU_ASSERT_EQUAL(call_void(refused, NULLPROC), RPC_CANTRECV);
	CU_ASSERT(echoes(served, 0, 1));
	for (size_t i = 0; i < ARRAY_SIZE(fillers); i++)
		close(fillers[i]);
	CU_ASSERT(echoes(refused, 0, 1));
	clnt_destroy(refused);
	finish(served);
}

CU_TestInfo cases[] = {
	CASE(every_size_beside_tcp),
	CASE(too_large),
	CASE(a_routine_may_free_what_it_encoded),
	CASE(refusals),
	CASE(the_server_knows_its_caller),
	CASE(the_authenticator_has_its_say),
	CASE(controls),
	CASE(a_timeout_during_a_slow_procedure),
	CASE(one_way_calls_arrive_in_order),
	CASE(a_lost_call_is_not_sent_again),
	CASE(the_server_restarts),
	CASE(a_procedure_destroys_the_listener),
	CASE(threads_do_not_starve_tcp),
	CASE(an_idle_server_sleeps),
	CASE(bad_urls),
	CASE(descriptors_run_out),
	CASE(a_descriptor_beyond_the_table),
	CU_TEST_INFO_NULL,
};
