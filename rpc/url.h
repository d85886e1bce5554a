/* rdma://HOST[:PORT][/PATH] and tcp://HOST[:PORT][/PATH]. */
#pragma once

#include "rpc/client.h"

#include <limits.h>
#include <netdb.h>

#define NFS_TCP_PORT 2049
#define NFS_RDMA_PORT 20049

struct rpc_url {
	enum xprt_kind kind;
	char host[NI_MAXHOST]; /* an IPv6 address without its brackets */
	uint16_t port;	       /* NFS's, if the text has none */
	char path[PATH_MAX];   /* percent-decoded; empty if the text has none */
};

/* Both return NULL, or a constant phrase that says what is wrong. */
const char *rpc_url_parse(const char *text, struct rpc_url *url);
/* Sets the addresses and the kind of transport in @options. May block. */
const char *rpc_url_resolve(const struct rpc_url *url, struct rpc_client_options *options);
