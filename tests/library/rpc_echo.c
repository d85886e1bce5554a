/*
 * One rpcgen program on librpcrdma's handles and on libtirpc's TCP transport.
 *
 *	rpc_echo serve ADDRESS				prints "RDMA_PORT TCP_PORT"
 *	rpc_echo rdma|tcp ADDRESS PORT BYTES SECONDS	prints calls per second
 */
#include "echo.h"
#include "xprt/base/clock.h"

#include <arpa/inet.h>
#include <err.h>
#include <rpcrdma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void echo_program_1(struct svc_req *request, SVCXPRT *transport);

blob *echo_1_svc(blob *data, struct svc_req *request UNUSED)
{
	return data;
}

static struct sockaddr_in socket_address(const char *address, unsigned long port)
{
	struct sockaddr_in result = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };

	if (!inet_aton(address, &result.sin_addr))
		errx(2, "%s is not an IPv4 address", address);
	return result;
}

static int serve(const char *address)
{
	struct sockaddr_in local = socket_address(address, 0);
	socklen_t size = sizeof(local);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char url[64];

	if (fd < 0 || bind(fd, (struct sockaddr *)&local, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&local, &size))
		err(1, "cannot listen at %s", address);
	snprintf(url, sizeof(url), "rdma://%s:0", address);

	SVCXPRT *tcp = svctcp_create(fd, 0, 0);
	SVCXPRT *rdma = rpcrdma_svc_create(url);

	if (!tcp || !rdma || !svc_reg(tcp, ECHO_PROGRAM, ECHO_V1, echo_program_1, NULL) ||
	    !svc_reg(rdma, ECHO_PROGRAM, ECHO_V1, echo_program_1, NULL))
		err(1, "cannot serve at %s", address);
	printf("%u %u\n", rdma->xp_port, ntohs(local.sin_port));
	fflush(stdout);
	svc_run();
	return 1;
}

static CLIENT *connect_to(const char *transport, const char *address, unsigned long port)
{
	struct sockaddr_in server = socket_address(address, port);
	int fd = RPC_ANYSOCK;
	char url[64];

	if (!strcmp(transport, "tcp"))
		return clnttcp_create(&server, ECHO_PROGRAM, ECHO_V1, &fd, 0, 0);
	snprintf(url, sizeof(url), "%s://%s:%lu", transport, address, port);
	return rpcrdma_clnt_create(url, ECHO_PROGRAM, ECHO_V1);
}

/* Each call differs from the last at both ends. Comparing all of each would be timed too. */
static void echo_once(CLIENT *client, blob *data, bool compare_all)
{
	u_int last = data->blob_len - 1;

	data->blob_val[last] = ++data->blob_val[0];

	blob *back = echo_1(data, client);

	if (!back)
		errx(1, "%s", clnt_sperror(client, "echo"));
	if (back->blob_len != data->blob_len || back->blob_val[last] != data->blob_val[last] ||
	    memcmp(back->blob_val, data->blob_val, compare_all ? data->blob_len : 1) != 0)
		errx(1, "other bytes came back");
	clnt_freeres(client, (xdrproc_t)xdr_blob, back);
}

static int measure(CLIENT *client, unsigned long bytes, double seconds)
{
	if (!client)
		errx(1, "%s", clnt_spcreateerror("cannot connect"));
	if (!bytes || bytes > BLOB_MAX)
		errx(2, "BYTES is from 1 to %d", BLOB_MAX);

	blob data = { (u_int)bytes, malloc(bytes) };
	unsigned long calls = 0;
	double elapsed;

	if (!data.blob_val)
		err(1, "malloc");
	arc4random_buf(data.blob_val, bytes);
	echo_once(client, &data, true);

	uint64_t start = clock_now();

	do {
		echo_once(client, &data, false);
		calls++;
		elapsed = (double)(clock_now() - start) / SECOND;
	} while (elapsed < seconds);
	echo_once(client, &data, true);
	printf("%.0f\n", (double)calls / elapsed);
	clnt_destroy(client);
	free(data.blob_val);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "serve"))
		return serve(argv[2]);
	if (argc != 6)
		errx(2, "usage: serve ADDRESS, or rdma|tcp ADDRESS PORT BYTES SECONDS");
	return measure(connect_to(argv[1], argv[2], strtoul(argv[3], NULL, 10)),
		       strtoul(argv[4], NULL, 10), strtod(argv[5], NULL));
}
