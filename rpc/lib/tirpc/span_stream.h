/* libtirpc's XDR stream in memory, with a quicker copy for long runs of bytes. */
#pragma once

#include "xprt/engine/span.h"

#include <rpc/rpc.h>

/* @span is aligned. */
void span_stream_create(XDR *xdr, const struct span *span, enum xdr_op op);
