/* The duplicate-reply cache: bounded, shared by all loops, and blind to connections and ports. */
#pragma once

#include "rpc/server.h"

/* A call is known by its host, header and length, and by this much of its arguments. */
#define REPLAY_CHECKED_BYTES 1024
/* After this long, the same call under the same XID is a new one. */
#define REPLAY_LIFETIME (300 * SECOND)

/* @max_bytes bounds the finished calls; those in progress are never forgotten. NULL on failure. */
struct replay_cache *replay_cache_create(size_t max_bytes);
/* Once no request is in hand. Accepts NULL. */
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
