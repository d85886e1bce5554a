#include "rpc/lib/direct.h"

#include "rpc/lib/rpcrdma.h"

/*
 * The body that this thread is working on. The stream cannot carry it: a routine may also be given
 * one of libtirpc's, whose x_public is not initialised.
 */
static _Thread_local struct coding {
	const XDR *xdr;
	struct body *body;
} current;

bool_t xdr_body(XDR *xdr, struct body *body)
{
	if (!body->routine)
		return TRUE;

	struct coding outer = current;

	current = (struct coding){ xdr, body };

	bool_t done = body->routine(xdr, body->object);

	current = outer;
	return done;
}

/* An item that came inline, or over TCP, still belongs in the caller's buffer. */
static bool move_to_buffer(struct body *body, struct span *item)
{
	const struct span *buffer = body->buffers++;

	body->buffer_count--;
	if (item->len > buffer->len)
		return false;
	if (item->len && item->data != buffer->data)
		memcpy(buffer->data, item->data, item->len);
	item->data = buffer->data;
	return true;
}

bool_t rpcrdma_xdr_direct(XDR *xdr, char **data, u_int *len, u_int max)
{
	if (xdr->x_op == XDR_FREE) {
		*data = NULL;
		return TRUE;
	}
	/* Another kind of stream has no memory to lend. */
	if (xdr != current.xdr)
		return xdr->x_op == XDR_ENCODE && xdr_bytes(xdr, data, len, max);
	if (xdr->x_op == XDR_ENCODE)
		return *len <= max &&
		       xdr_rpc_direct(xdr, &(struct span){ .data = (uint8_t *)*data, .len = *len });

	struct span item;

	if (!xdr_rpc_direct(xdr, &item) || item.len > max)
		return FALSE;
	if (current.body->buffer_count && !move_to_buffer(current.body, &item))
		return FALSE;
	*data = (char *)item.data;
	*len = item.len;
	return TRUE;
}
