/* A generation of routes. It does not change once made, so every loop reads it. */
#pragma once

#include "daemon/gateway/dial.h"

struct route {
	struct upstream *upstream;
	struct client_rules clients;
};

/* One version of a program, or ROUTE_ANY_VERSION of it, and the route that has it. */
struct claim {
	struct rpc_program program;
	const struct route *route;
	struct destination destination;
};

struct gateway_routes {
	struct list link;
	struct gateway *gateway;
	struct route *routes;
	unsigned int route_count;
	struct claim *claims;
	unsigned int claim_count;

	const struct rpc_program **programs; /* the local ones, then the other advertised ones */
	unsigned int local_count;
	struct rpc_program fallback;
	struct rpc_table table;
	struct rpc_table advertised;
};

/* The most claims that one route can make. */
#define ROUTE_MAX_CLAIMS (ROUTE_MAX_PROGRAMS + KNOWN_PROGRAMS)

/* Shares out the programs among the routes, whose @configs these are. Logs why it fails. */
bool claims_make(struct gateway_routes *routes, const struct route_config *configs);
/* NULL if no route has it. */
const struct claim *claims_find(const struct gateway_routes *routes, uint32_t program,
				uint32_t version);
