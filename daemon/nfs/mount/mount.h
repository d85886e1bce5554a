/* MOUNT version 3 (RFC 1813, appendix I). */
#pragma once

#include "daemon/nfs/fs/fs.h"

struct rpc_program mount_program(struct fs *fs);
