/* Universal addresses (RFC 5665): a host and the two bytes of a port, as in "::1.8.1". */
#pragma once

#include "xprt/base/address.h"

#include <stddef.h>

struct universal_address {
	char text[INET6_ADDRSTRLEN + sizeof(".255.255")];
};

struct universal_address universal_format(const union address *address);
/* @text needs no terminator. */
bool universal_parse(const void *text, size_t len, union address *address);
