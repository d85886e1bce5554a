/* Version 2 of HAProxy's PROXY protocol, which tells an upstream who the client is. */
#pragma once

#include "xprt/xprt.h"

#define PROXY_HEADER_MAX 52

/* Returns its length. */
size_t proxy_header(const struct xprt *client, uint8_t out[PROXY_HEADER_MAX]);
