/* The NFS protocols as shapes. Tables are indexed by number, and gaps in them are zero. */
#pragma once

#include "rpc/placement/shape.h"

/* Neither version limits a link's text. This is twice PATH_MAX. */
#define LINK_TEXT_MAX 8192

#define NFS3_RULES 22
extern const struct operation nfs3_rules[NFS3_RULES];

/* What stands in front of a COMPOUND's array of operations, and of its array of results. */
extern const struct operation nfs4_compound;
#define NFS4_RULES 76
extern const struct operation nfs4_rules[NFS4_RULES];
