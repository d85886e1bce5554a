/* A server under svc_run() on a thread of its own, on RDMA and on libtirpc's TCP at once. */
#pragma once

#include "echo.h"
#include "tests/library/common.h"

#include <semaphore.h>
#include <stdatomic.h>

/* Beside the echo program. */
#define ODD_PROGRAM 0x20049101
#define ODD_V2 2

enum odd_procedure {
	ODD_CALLER = 1, /* fills server.caller */
	ODD_BLOCK,	/* posts server.blocked, and waits for server.unblock */
	ODD_ONE_WAY,	/* takes a blob, adds its length to server.sequence, and does not reply */
	ODD_FETCH,	/* takes a length, and returns that much of the pattern */
	ODD_LAST_WORD,	/* the same, and then destroys the connection's handle */
	ODD_HANG_UP,	/* destroys the connection's handle, with no reply */
	ODD_UNLISTEN,	/* replies, and destroys the listener's */
	ODD_TOO_WEAK,
	ODD_EXIT
};

extern struct test_server {
	SVCXPRT *rdma;
	uint16_t rdma_port;
	uint16_t tcp_port;
	sem_t blocked;
	sem_t unblock;
	_Atomic uint64_t sequence; /* times 31 before each addition, so that order shows */
	atomic_uint odd_calls;
	struct caller {
		int flavor;
		uid_t uid;
		gid_t gid;
		u_int group_count;
		struct sockaddr_in address;
		char netid[8];
	} caller;
} server;

void server_start(uint16_t rdma_port);
void server_stop(void);

CLIENT *rdma_client(rpcprog_t program, rpcvers_t version);
CLIENT *tcp_client(rpcprog_t program, rpcvers_t version);
/* With no arguments or results. */
enum clnt_stat call_void(CLIENT *client, rpcproc_t procedure);
/* Whether @len bytes of the pattern, from @offset on, come back. Any thread. */
bool echoes(CLIENT *client, uint32_t offset, uint32_t len);

extern const struct timeval patient;
