/* This host's own addresses. A mount through an RDMA device comes from one, not from loopback. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#define HOST_MAX_ADDRESSES 4096

/* Loopback, or an address that the last refresh found. Any thread; takes no lock. */
bool host_has_address(const struct sockaddr *address);
/* One thread at a time. Returns 0, -E2BIG if some were left out, or another negative errno. */
int host_refresh_addresses(void);
