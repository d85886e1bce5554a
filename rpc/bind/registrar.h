/* A thread that keeps our programs listed with this host's rpcbind, whenever one runs. */
#pragma once

#include "xprt/xprt.h"

struct rpcbind_entry {
	uint32_t program;
	uint32_t version;
	enum xprt_kind kind;
	union address address; /* [::] is listed for IPv4 too */
	bool datagram;	       /* UDP, whatever the kind */
};

/* Returns NULL with errno set. */
struct registrar *registrar_create(void);
/*
 * Makes @entries the ones that are listed, and waits a bounded time for that. Stale entries are
 * replaced; those of a live server are left, with a warning. Of several entries for one program,
 * version and netid, the first is listed. Returns 0 or -ENOMEM.
 */
int registrar_set(struct registrar *registrar, const struct rpcbind_entry *entries,
		  unsigned int count);
/* Takes our entries off the list. Accepts NULL. */
void registrar_destroy(struct registrar *registrar);
