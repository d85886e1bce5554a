/* One loop's counts for each procedure. */
#pragma once

#include "rpc/server.h"

struct rpc_tallies *rpc_tallies_create(void);
void rpc_tallies_destroy(struct rpc_tallies *tallies);

/* Never NULL. @program is NULL for a call that no program takes. */
struct rpc_tally *rpc_tally_for(struct rpc_tallies *tallies, const struct rpc_program *program,
				uint32_t procedure);
void rpc_tally_count(struct rpc_tally *tally, uint64_t latency, bool failed);
