/* NFS version 3 (RFC 1813). */
#pragma once

#include "daemon/nfs/fs/fs.h"

struct rpc_program nfs3_program(struct fs *fs);
