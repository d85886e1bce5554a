/* The duplicate-reply cache: bounded, shared by all loops, and blind to connections and ports. */
#pragma once

#include "rpc/server.h"

struct replay_cache *replay_cache_create(size_t max_bytes);
void replay_cache_destroy(struct replay_cache *cache);

/*
 * For the dispatcher, before the handler. Returns false if @request repeats an earlier call: the
 * cache then owns it and its scratch, and ends it with the first reply once that is known.
 * Otherwise it may set request->replay, and replay_finish() is owed.
 */
bool replay_begin(struct replay_cache *cache, struct rpc_request *request);
/* Keeps a copy of @reply, or forgets the call if it is NULL. */
void replay_finish(struct replay_cache *cache, struct replay_entry *entry,
		   const struct message *reply);
