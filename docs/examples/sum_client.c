/* sum_client rdma://HOST:PORT: has sum_server add the numbers from 1 to SUM_MAX, 1 MiB of them. */
#include "sum.h"

#include <rpcrdma.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	static int numbers[SUM_MAX];

	if (argc != 2) {
		fprintf(stderr, "usage: %s rdma://HOST:PORT\n", argv[0]);
		return 2;
	}

	/* The one line that differs: on TCP it is clnt_create(host, SUM_PROGRAM, SUM_V1, "tcp"). */
	CLIENT *client = rpcrdma_clnt_create(argv[1], SUM_PROGRAM, SUM_V1);

	if (!client) {
		clnt_pcreateerror(argv[1]);
		return 1;
	}
	for (int i = 0; i < SUM_MAX; i++)
		numbers[i] = i + 1;

	quad_t *sum = sum_1(&(sum_terms){ SUM_MAX, numbers }, client);

	if (sum)
		printf("%lld\n", (long long)*sum);
	else
		clnt_perror(client, argv[1]);
	clnt_destroy(client);
	return !sum;
}
