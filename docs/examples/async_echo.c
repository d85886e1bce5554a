/* async_echo rdma://ADDRESS:PORT: serves an echo there, and calls it with 1 MiB placed directly. */
#include <rpcrdma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM 0x20049002
#define VERSION 1
#define ECHO 1
#define SIZE 1048576

struct blob {
	char *data;
	u_int len;
};

static char sent[SIZE];
static char received[SIZE];

static bool_t xdr_blob(XDR *xdr, struct blob *blob)
{
	return rpcrdma_xdr_direct(xdr, &blob->data, &blob->len, SIZE);
}

static void serve_echo(struct rpcrdma_request *request, void *arg)
{
	struct blob blob;

	(void)arg;
	if (rpcrdma_request_args(request, (xdrproc_t)xdr_blob, &blob))
		rpcrdma_refuse(request, RPC_CANTDECODEARGS);
	else
		rpcrdma_reply(request, (xdrproc_t)xdr_blob, &blob);
}

static void echoed(struct rpcrdma_call *call, void *context)
{
	struct blob blob;
	enum clnt_stat status = rpcrdma_call_result(call, (xdrproc_t)xdr_blob, &blob, NULL);

	if (status == RPC_SUCCESS)
		printf("%u bytes came back\n", blob.len);
	else
		fprintf(stderr, "%s\n", clnt_sperrno(status));
	rpcrdma_stop(context);
}

static void check(int error, const char *what)
{
	if (error) {
		fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
		exit(1);
	}
}

int main(int argc, char **argv)
{
	struct rpcrdma *context;
	struct rpcrdma_client *client;
	struct rpcrdma_call *call;

	if (argc != 2) {
		fprintf(stderr, "usage: %s rdma://ADDRESS:PORT\n", argv[0]);
		return 2;
	}
	memset(sent, 'x', SIZE);
	check(rpcrdma_create(NULL, &context), "start");
	check(rpcrdma_serve(context, PROGRAM, VERSION, ECHO, 4 + SIZE, 0, serve_echo, NULL),
	      "serve");
	check(rpcrdma_listen(context, argv[1], NULL), "listen");

	/* The results are a length word, and bytes that go straight to our buffer. */
	check(rpcrdma_connect(context, argv[1], PROGRAM, VERSION, &client), "connect");
	check(rpcrdma_call_create(client, ECHO, 4, &call), "make a call");
	check(rpcrdma_call_set_buffer(call, 0, received, SIZE), "set a buffer");
	check(rpcrdma_call_start(call, (xdrproc_t)xdr_blob, &(struct blob){ sent, SIZE }, echoed,
				 context),
	      "call");
	rpcrdma_run(context);
	rpcrdma_destroy(context);
	return memcmp(sent, received, SIZE) != 0;
}
