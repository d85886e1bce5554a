/* sum_server rdma://ADDRESS:PORT: serves sum.x over RDMA. */
#include "sum.h"

#include <rpcrdma.h>
#include <stdio.h>

/* From rpcgen -m. */
void sum_program_1(struct svc_req *request, SVCXPRT *transport);

quad_t *sum_1_svc(sum_terms *terms, struct svc_req *request)
{
	static quad_t sum;

	(void)request;
	sum = 0;
	for (u_int i = 0; i < terms->sum_terms_len; i++)
		sum += terms->sum_terms_val[i];
	return &sum;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s rdma://ADDRESS:PORT\n", argv[0]);
		return 2;
	}

	/* The one line that differs: on TCP it is svctcp_create(RPC_ANYSOCK, 0, 0). */
	SVCXPRT *transport = rpcrdma_svc_create(argv[1]);

	if (!transport || !svc_reg(transport, SUM_PROGRAM, SUM_V1, sum_program_1, NULL)) {
		perror(argv[1]);
		return 1;
	}
	fprintf(stderr, "serving on port %u\n", transport->xp_port);
	svc_run();
	return 1;
}
