/*
 * An XDR stream over messages, for rpcgen's routines. It knows two types that never allocate or
 * copy a payload; a .x file includes this header and uses them by name.
 */
#pragma once

#include "xprt/xprt.h"

#include <rpc/rpc.h>

/* libtirpc's routines and rpcgen's take typed pointers; xdrproc_t does not. */
#define XDR_PROC(function) ((xdrproc_t)(void (*)(void))(function))

/* An opaque<> or a string<>. Decoded, it points into the message and has no terminator. */
typedef struct rpc_bytes {
	const uint8_t *data;
	uint32_t len;
} rpc_bytes;

/*
 * The same for an item that may be placed directly. Encoding adds it to the message as a direct
 * span. Decoding points to wherever it arrived. Neither takes a reference to its buffer.
 */
typedef struct span rpc_direct;

/* Both work only on a struct rpc_stream. */
bool_t xdr_rpc_bytes(XDR *xdr, rpc_bytes *bytes);
bool_t xdr_rpc_direct(XDR *xdr, rpc_direct *span);

/* Adds @span, which is XDR already and a multiple of four long, to the message with no copy. */
bool_t rpc_encode_span(XDR *xdr, const struct span *span);

struct rpc_stream {
	XDR xdr;

	/* Private. */
	uint8_t *at;
	uint8_t *end;
	struct span memory;
	uint8_t *span_start;
	struct message *message;
	const struct span *placed;
	unsigned int placed_left;
};

/* Encodes into the aligned @room. @message is complete after rpc_stream_finish(). */
void rpc_stream_encode(struct rpc_stream *stream, const struct span *room, struct message *message);
void rpc_stream_finish(struct rpc_stream *stream);

/* Decodes @data, whose first @placed_count direct items are as in struct xprt_call. */
void rpc_stream_decode(struct rpc_stream *stream, const struct span *data,
		       const struct span *placed, unsigned int placed_count);
