/* Whose calls a route carries. The upstream sees our address, so it cannot decide that itself. */
#pragma once

#include "config/clients.h"
#include "rpc/header.h"

/* NULL if @client may make @call, or some call if that is NULL. Else a phrase that says why not. */
const char *admit_refusal(const struct client_rules *rules, const struct xprt *client,
			  const struct rpc_call_header *call);

/* The first rule that would take a change to the calls themselves, or NULL. */
const struct client_rule *admit_unenforceable(const struct client_rules *rules);
