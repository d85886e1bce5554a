/* Addresses as libtirpc has them. */
#pragma once

#include "xprt/base/address.h"

#include <rpc/rpc.h>

/* The names that RFC 5665 gives the transport. libtirpc's fields for them are not const. */
static inline char *netid_of(const union address *address)
{
	return address->any.sa_family == AF_INET6 ? "rdma6" : "rdma";
}

/* It points to @address. */
static inline struct netbuf netbuf_of(union address *address)
{
	return (struct netbuf){ sizeof(*address), address_size(address), address };
}
