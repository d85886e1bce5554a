#include "tests/library/tirpc_fixture.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct test_server server;
const struct timeval patient = { PATIENCE / SECOND, 0 };

static pthread_t thread;
static SVCXPRT *tcp_listener;
static SVCXPRT *last_connection;

void echo_program_1(struct svc_req *request, SVCXPRT *xprt);

blob *echo_1_svc(blob *data, struct svc_req *request UNUSED)
{
	return data;
}

static void note_caller(struct svc_req *request, SVCXPRT *xprt)
{
	const struct authunix_parms *cred = request->rq_clntcred;

	server.caller = (struct caller){ .flavor = request->rq_cred.oa_flavor };
	if (server.caller.flavor == AUTH_SYS) {
		server.caller.uid = cred->aup_uid;
		server.caller.gid = cred->aup_gid;
		server.caller.group_count = cred->aup_len;
	}
	if (svc_getrpccaller(xprt)->len == sizeof(server.caller.address))
		memcpy(&server.caller.address, svc_getrpccaller(xprt)->buf,
		       sizeof(server.caller.address));
	snprintf(server.caller.netid, sizeof(server.caller.netid), "%s", xprt->xp_netid);
}

static void take_one_way(SVCXPRT *xprt)
{
	blob data = { 0 };

	if (svc_getargs(xprt, PROC(xdr_blob), &data))
		server.sequence = server.sequence * 31 + data.blob_len;
	svc_freeargs(xprt, PROC(xdr_blob), &data);
}

static void fetch(SVCXPRT *xprt)
{
	blob data = { 0, pattern() };

	if (!svc_getargs(xprt, PROC(xdr_u_int), &data.blob_len))
		svcerr_decode(xprt);
	else if (!svc_sendreply(xprt, PROC(xdr_blob), &data))
		svcerr_systemerr(xprt);
}

static void odd_program(struct svc_req *request, SVCXPRT *xprt)
{
	server.odd_calls++;
	switch (request->rq_proc) {
	case ODD_CALLER:
		note_caller(request, xprt);
		break;
	case ODD_BLOCK:
		sem_post(&server.blocked);
		sem_wait(&server.unblock);
		break;
	case ODD_ONE_WAY:
		take_one_way(xprt);
		return;
	case ODD_FETCH:
		fetch(xprt);
		return;
	case ODD_LAST_WORD:
		fetch(xprt);
		/* fall through */
	case ODD_HANG_UP:
		svc_destroy(xprt);
		return;
	case ODD_UNLISTEN:
		svc_destroy(server.rdma);
		server.rdma = NULL;
		break;
	case ODD_TOO_WEAK:
		svcerr_weakauth(xprt);
		return;
	case ODD_EXIT:
		last_connection = xprt;
		svc_exit();
		break;
	default:
		svcerr_noproc(xprt);
		return;
	}
	svc_sendreply(xprt, PROC(xdr_void), NULL);
}

static void *run(void *arg UNUSED)
{
	svc_run();
	return NULL;
}

static struct sockaddr_in host_address(uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { inet_addr(test_host()) }, { 0 } };
}

void server_start(uint16_t rdma_port)
{
	struct sockaddr_in address = host_address(0);
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	pattern();
	REQUIRE(fd >= 0 && !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, 8));
	REQUIRE(!getsockname(fd, (struct sockaddr *)&address, &size));
	tcp_listener = svctcp_create(fd, 0, 0);
	server = (struct test_server){ .rdma = rpcrdma_svc_create(url_at("rdma", rdma_port).text) };
	REQUIRE(tcp_listener && server.rdma);
	server.tcp_port = ntohs(address.sin_port);
	server.rdma_port = server.rdma->xp_port;
	sem_init(&server.blocked, 0, 0);
	sem_init(&server.unblock, 0, 0);
	REQUIRE(svc_reg(server.rdma, ECHO_PROGRAM, ECHO_V1, echo_program_1, NULL));
	REQUIRE(svc_reg(server.rdma, ODD_PROGRAM, ODD_V2, odd_program, NULL));
	REQUIRE(!pthread_create(&thread, NULL, run, NULL));
}

void server_stop(void)
{
	CLIENT *client = tcp_client(ODD_PROGRAM, ODD_V2);

	CU_ASSERT_EQUAL(call_void(client, ODD_EXIT), RPC_SUCCESS);
	clnt_destroy(client);
	pthread_join(thread, NULL);
	svc_destroy(last_connection);
	svc_destroy(tcp_listener);
	if (server.rdma)
		svc_destroy(server.rdma);
}

CLIENT *rdma_client(rpcprog_t program, rpcvers_t version)
{
	CLIENT *client =
		rpcrdma_clnt_create(url_at("rdma", server.rdma_port).text, program, version);

	REQUIRE(client);
	return client;
}

CLIENT *tcp_client(rpcprog_t program, rpcvers_t version)
{
	struct sockaddr_in address = host_address(server.tcp_port);
	int fd = RPC_ANYSOCK;
	CLIENT *client = clnttcp_create(&address, program, version, &fd, 0, 0);

	REQUIRE(client);
	return client;
}

enum clnt_stat call_void(CLIENT *client, rpcproc_t procedure)
{
	return clnt_call(client, procedure, PROC(xdr_void), NULL, PROC(xdr_void), NULL, patient);
}

bool echoes(CLIENT *client, uint32_t offset, uint32_t len)
{
	blob sent = { len, pattern() + offset };
	blob back = { 0 };
	bool same = clnt_call(client, ECHO, PROC(xdr_blob), &sent, PROC(xdr_blob), &back,
			      patient) == RPC_SUCCESS &&
		    back.blob_len == len && (!len || !memcmp(back.blob_val, sent.blob_val, len));

	clnt_freeres(client, PROC(xdr_blob), &back);
	return same;
}
