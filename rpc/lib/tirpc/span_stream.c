#include "rpc/lib/tirpc/span_stream.h"

#include <pthread.h>

#define STRIDE (64 * KIB)

static const struct xdr_ops *in_memory;
static struct xdr_ops ops;

/*
 * What has just been received, cleared or filled was written from its start on. If it is too long
 * for the cache, then only its end is still there, and a copy from the start would push that out.
 */
static bool_t copy_from_end(void *to, const void *from, size_t len)
{
	while (len) {
		size_t part = MIN(len, STRIDE);

		len -= part;
		memcpy((char *)to + len, (const char *)from + len, part);
	}
	return TRUE;
}

static bool_t get_bytes(XDR *xdr, char *data, u_int len)
{
	const void *bytes = len > STRIDE ? XDR_INLINE(xdr, len) : NULL;

	return bytes ? copy_from_end(data, bytes, len) : in_memory->x_getbytes(xdr, data, len);
}

static bool_t put_bytes(XDR *xdr, const char *data, u_int len)
{
	void *room = len > STRIDE ? XDR_INLINE(xdr, len) : NULL;

	return room ? copy_from_end(room, data, len) : in_memory->x_putbytes(xdr, data, len);
}

static void derive_ops(void)
{
	XDR xdr;

	xdrmem_create(&xdr, NULL, 0, XDR_ENCODE);
	in_memory = xdr.x_ops;
	ops = *in_memory;
	ops.x_getbytes = get_bytes;
	ops.x_putbytes = put_bytes;
}

void span_stream_create(XDR *xdr, const struct span *span, enum xdr_op op)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, derive_ops);
	xdrmem_create(xdr, (char *)span->data, span->len, op);
	xdr->x_ops = &ops;
}
