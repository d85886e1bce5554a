#include "daemon/gateway/upstream.h"

#include "config/host.h"
#include "rpc/url.h"
#include "xprt/base/log.h"

#include <errno.h>

static bool same_endpoint(const union address *a, const union address *b)
{
	return address_same_host(a, b) && address_port(a) == address_port(b);
}

static bool is_this_host(const union address *address)
{
	return address_is_wildcard(address) || host_has_address(&address->any);
}

static bool reaches(const union address *address, const union address *listener)
{
	if (listener->any.sa_family == AF_UNSPEC || address_port(address) != address_port(listener))
		return false;
	if (!address_is_wildcard(listener))
		return address_same_host(address, listener) || address_is_wildcard(address);
	return is_this_host(address) &&
	       (listener->any.sa_family == AF_INET6 || address->any.sa_family == AF_INET);
}

/* Returns NULL, or what is wrong. */
static const char *locate(struct upstream *upstream)
{
	struct rpc_client_options found = { 0 };
	struct rpc_url url;
	const char *wrong = rpc_url_parse(upstream->url, &url);

	if (wrong)
		return wrong;
	if (url.path[0] && strcmp(url.path, "/") != 0)
		return "a route takes a whole server; leave the path out";
	if (upstream->proxy_protocol && url.kind != XPRT_TCP)
		return "the PROXY protocol needs a tcp:// upstream";
	wrong = rpc_url_resolve(&url, &found);
	if (wrong)
		return wrong;

	upstream->kind = url.kind;
	upstream->address_count = found.address_count;
	for (unsigned int i = 0; i < found.address_count; i++) {
		upstream->addresses[i] = found.addresses[i];
		upstream->on_this_host |= is_this_host(&found.addresses[i]);
		if (reaches(&found.addresses[i], &upstream->gateway->listeners[url.kind]))
			return "it leads back to our own listener; turn that off, or move it to "
			       "another port";
	}
	return NULL;
}

static bool has_address(const struct upstream *upstream, const union address *address)
{
	for (unsigned int i = 0; i < upstream->address_count; i++)
		if (same_endpoint(&upstream->addresses[i], address))
			return true;
	return false;
}

/* A name's addresses may come in any order. */
static bool same_upstream(const struct upstream *a, const struct upstream *b)
{
	if (a->kind != b->kind || a->proxy_protocol != b->proxy_protocol ||
	    a->address_count != b->address_count)
		return false;
	for (unsigned int i = 0; i < a->address_count; i++)
		if (!has_address(b, &a->addresses[i]))
			return false;
	return true;
}

struct upstream *upstream_get(struct gateway *gateway, const struct route_config *route)
{
	size_t url_size = strlen(route->upstream) + 1;
	struct upstream *upstream = calloc(1, sizeof(*upstream) + url_size);
	const char *wrong = "out of memory";

	if (upstream) {
		memcpy(upstream->url, route->upstream, url_size);
		upstream->gateway = gateway;
		upstream->proxy_protocol = route->proxy_protocol;
		wrong = locate(upstream);
	}
	if (wrong) {
		log_error("cannot forward to %s: %s", route->upstream, wrong);
		free(upstream);
		return NULL;
	}

	list_for_each(known, &gateway->upstreams, struct upstream, link) {
		if (same_upstream(known, upstream)) {
			free(upstream);
			known->users++;
			return known;
		}
	}
	upstream->users = 1;
	list_append(&gateway->upstreams, &upstream->link);
	return upstream;
}

void upstream_put(struct upstream *upstream)
{
	if (!upstream || --upstream->users)
		return;
	list_remove(&upstream->link);
	free(upstream);
}

static const char *describe(int error)
{
	switch (error) {
	case -EPROTONOSUPPORT:
		return "that port does not speak RDMA";
	case -ENODEV:
		return "no RDMA device reaches that address";
	default:
		return strerrordesc_np(-error);
	}
}

void upstream_failed(struct upstream *upstream, const union address *address, int error)
{
	if (!atomic_exchange(&upstream->down, true))
		log_warning("upstream %s is unavailable at %s: %s; its clients wait", upstream->url,
			    address_format(address).text, describe(error));
}

void upstream_answered(struct upstream *upstream)
{
	if (atomic_exchange(&upstream->down, false))
		log_info("upstream %s answers again", upstream->url);
}
