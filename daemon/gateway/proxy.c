#include "daemon/gateway/proxy.h"

#define SIGNATURE "\r\n\r\n\0\r\nQUIT\n"
#define VERSION_2_PROXY 0x21
#define TCP_OVER_IPV4 0x11
#define TCP_OVER_IPV6 0x21

static const void *host_bytes(const union address *address, bool v6)
{
	return v6 ? (const void *)&address->v6.sin6_addr : (const void *)&address->v4.sin_addr;
}

size_t proxy_header(const struct xprt *client, uint8_t out[PROXY_HEADER_MAX])
{
	bool v6 = client->peer.any.sa_family == AF_INET6;
	size_t host_size = v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	uint8_t *at = mempcpy(out, SIGNATURE, sizeof(SIGNATURE) - 1);

	*at++ = VERSION_2_PROXY;
	*at++ = v6 ? TCP_OVER_IPV6 : TCP_OVER_IPV4;
	at = store_be16(at, 2 * (host_size + sizeof(uint16_t)));
	at = mempcpy(at, host_bytes(&client->peer, v6), host_size);
	at = mempcpy(at, host_bytes(&client->local, v6), host_size);
	/* Port 0 is how Linux records an RDMA client: privileged, and the same when it returns. */
	at = store_be16(at, client->kind == XPRT_RDMA ? 0 : address_port(&client->peer));
	at = store_be16(at, address_port(&client->local));
	return at - out;
}
