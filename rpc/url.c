#include "rpc/url.h"

#include <event2/http.h>
#include <stdio.h>
#include <strings.h>

static const char *parse_authority(const char *text, struct rpc_url *url)
{
	struct evhttp_uri *uri = evhttp_uri_parse(text);
	const char *host = uri ? evhttp_uri_get_host(uri) : NULL;
	const char *problem = NULL;

	if (!uri) {
		problem = "the host or the port is malformed (an IPv6 address goes in brackets)";
	} else if (!host || !*host) {
		problem = "the host is missing";
	} else if (evhttp_uri_get_userinfo(uri) || evhttp_uri_get_query(uri) ||
		   evhttp_uri_get_fragment(uri)) {
		problem = "only a port may stand beside the host";
	} else {
		bool bracketed = *host == '[';

		snprintf(url->host, sizeof(url->host), "%.*s", (int)strlen(host) - 2 * bracketed,
			 host + bracketed);
		if (evhttp_uri_get_port(uri) >= 0)
			url->port = (uint16_t)evhttp_uri_get_port(uri);
	}
	if (uri)
		evhttp_uri_free(uri);
	return problem;
}

/* Apart from the authority, since file names hold characters that a URL may not. */
static const char *parse_path(const char *text, struct rpc_url *url)
{
	size_t len;
	char *path = evhttp_uridecode(text, 0, &len);
	const char *problem = NULL;

	if (!path || len >= sizeof(url->path))
		problem = "the path is too long";
	else if (strlen(path) != len)
		problem = "the path holds a NUL";
	else
		memcpy(url->path, path, len + 1);
	free(path);
	return problem;
}

const char *rpc_url_parse(const char *text, struct rpc_url *url)
{
	char authority[sizeof(url->host)];

	if (!strncasecmp(text, "rdma://", strlen("rdma://")))
		url->kind = XPRT_RDMA;
	else if (!strncasecmp(text, "tcp://", strlen("tcp://")))
		url->kind = XPRT_TCP;
	else
		return "it must begin with rdma:// or tcp://";
	url->port = url->kind == XPRT_RDMA ? NFS_RDMA_PORT : NFS_TCP_PORT;

	const char *path = strchrnul(strchr(text, ':') + strlen("://"), '/');

	if ((size_t)(path - text) >= sizeof(authority))
		return "the host name is too long";
	*(char *)mempcpy(authority, text, (size_t)(path - text)) = '\0';

	const char *problem = parse_authority(authority, url);

	return problem ? problem : parse_path(path, url);
}

const char *rpc_url_resolve(const struct rpc_url *url, struct rpc_client_options *options)
{
	int count =
		address_resolve(url->host, url->port, options->addresses, RPC_CLIENT_MAX_ADDRESSES);

	if (count < 0)
		return gai_strerror(count);
	options->address_count = (unsigned int)count;
	options->xprt.kind = url->kind;
	return NULL;
}
