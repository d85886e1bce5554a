/* What the daemon is told to serve. Whoever is given one of these copies what it keeps. */
#pragma once

#include "config/clients.h"

struct export_config {
	char *path; /* absolute */
	struct client_rules clients;
};

#define ROUTE_MAX_PROGRAMS 32
#define ROUTE_ANY_VERSION UINT32_MAX

struct route_program {
	uint32_t number;
	uint32_t version;
};

struct route_config {
	char *name;
	char *upstream; /* a URL */
	/* With none: NFS and its companions at every version that is not served here. */
	struct route_program programs[ROUTE_MAX_PROGRAMS];
	unsigned int program_count;
	bool proxy_protocol;
	struct client_rules clients;
};
