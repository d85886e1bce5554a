/*
 * For the suites of both interfaces. They run on built-in iWARP and loopback unless told
 * otherwise.
 */
#pragma once

#include "tests/suite.h"
#include "xprt/base/clock.h"

#include <rpcrdma.h>

#define PROC(function) ((xdrproc_t)(void (*)(void))(function))
#define PATIENCE (60 * SECOND)

struct url {
	char text[80];
};

/* $TEST_HOST, an IPv4 address. */
const char *test_host(void);
struct url url_at(const char *scheme, unsigned int port);
bool on_verbs(void);

/* Random bytes, at least 2 MiB of them. */
char *pattern(void);

/* The sizes around which the way of sending changes. Ends with UINT32_MAX. */
extern const uint32_t test_sizes[];

/*
 * Calls @attempt with 0, 1, 2... descriptors to spare, until it succeeds. Nothing may be
 * printed.
 */
void starve_of_descriptors(bool (*attempt)(void));
bool means_no_descriptor(int error);
