/*
 * A call that the asynchronous interface serves.
 *
 * Its reply buffer is reserved before the program sees it, so a client that stops reading holds up
 * only its own calls. The encoded reply fills that buffer from the bottom, direct items from the
 * top.
 */
#include "rpc/lib/context.h"
#include "rpc/lib/direct.h"

#include <assert.h>
#include <errno.h>

#define ITEM_ALIGNMENT alignof(max_align_t)
#define REPLY_OVERHEAD (RPC_REPLY_HEADER_MAX + MESSAGE_MAX_DIRECT * ITEM_ALIGNMENT)

struct rpcrdma_request {
	struct list link;
	struct rpcrdma *context;
	struct rpc_request *rpc;
	size_t free_end; /* of the reply buffer: direct items have all from here on */
	rpcrdma_request_fn *work;
	rpcrdma_request_fn *resume;
	void *arg;
};

static_assert(sizeof(struct rpcrdma_request) <= RPC_SCRATCH_SIZE, "a request lives in the scratch");
static_assert(RPCRDMA_MAX_GROUPS == RPC_MAX_GROUPS, "the public limit is the parser's");

static struct rpcrdma_request *request_of(struct rpc_request *rpc)
{
	return (struct rpcrdma_request *)rpc->scratch;
}

static void request_resume(struct rpc_request *rpc)
{
	struct rpcrdma_request *request = request_of(rpc);

	request->resume(request, request->arg);
}

static void request_reserved(struct rpc_request *rpc)
{
	struct rpcrdma_request *request = request_of(rpc);

	if (request->context->closing) {
		rpc_drop(rpc);
		return;
	}
	list_append(&request->context->requests, &request->link);
	request_resume(rpc);
}

void request_begin(struct rpcrdma *context, struct rpc_request *rpc, const struct binding *binding)
{
	struct rpcrdma_request *request = request_of(rpc);

	*request = (struct rpcrdma_request){
		.context = context,
		.rpc = rpc,
		.free_end = REPLY_OVERHEAD + binding->results_max,
		.resume = binding->handle,
		.arg = binding->arg,
	};
	rpc_reserve(rpc, request->free_end, request_reserved);
}

void requests_drop(struct rpcrdma *context)
{
	struct rpcrdma_request *request;

	while ((request = list_pop(&context->requests, struct rpcrdma_request, link)))
		rpc_drop(request->rpc);
}

const struct sockaddr *rpcrdma_request_peer(const struct rpcrdma_request *request)
{
	return &request->rpc->transport->xprt->peer.any;
}

int rpcrdma_request_auth_sys(const struct rpcrdma_request *request, uid_t *uid, gid_t *gid,
			     gid_t groups[RPCRDMA_MAX_GROUPS])
{
	const struct rpc_cred *cred = &request->rpc->header.cred;

	if (cred->flavor != AUTH_SYS)
		return -ENOENT;
	*uid = cred->uid;
	*gid = cred->gid;
	for (unsigned int i = 0; groups && i < cred->group_count; i++)
		groups[i] = cred->groups[i];
	return (int)cred->group_count;
}

int rpcrdma_request_args(struct rpcrdma_request *request, xdrproc_t decode, void *args)
{
	const struct span *call = &request->rpc->transport->call;
	uint32_t start = request->rpc->header.size;
	struct span encoded = span_slice(call, start, call->len - start);
	struct body body = { .routine = decode, .object = args };
	struct rpc_stream stream;

	rpc_stream_decode(&stream, &encoded, NULL, 0);
	return xdr_body(&stream.xdr, &body) ? 0 : -EBADMSG;
}

/* Takes @size bytes from the top of the reply buffer, unless that would reach below @floor. */
static uint8_t *take_room(struct rpcrdma_request *request, size_t size, size_t floor)
{
	if (size > request->free_end)
		return NULL;

	size_t start = (request->free_end - size) & ~(ITEM_ALIGNMENT - 1);

	if (start < floor)
		return NULL;
	request->free_end = start;
	return request->rpc->buf->data + start;
}

void *rpcrdma_request_buffer(struct rpcrdma_request *request, size_t size)
{
	return take_room(request, size, RPC_REPLY_HEADER_MAX);
}

static void request_work(struct rpc_request *rpc)
{
	struct rpcrdma_request *request = request_of(rpc);

	request->work(request, request->arg);
}

void rpcrdma_request_offload(struct rpcrdma_request *request, rpcrdma_request_fn *work,
			     rpcrdma_request_fn *resume, void *arg)
{
	request->work = work;
	request->resume = resume;
	request->arg = arg;
	rpc_offload(request->rpc, request->context->workers, true, request_work, request_resume);
}

int rpcrdma_connect_back(struct rpcrdma_request *request, rpcprog_t program, rpcvers_t version,
			 struct rpcrdma_client **client)
{
	const struct xprt *xprt = request->rpc->transport->xprt;

	if (!xprt->accepted)
		return -EINVAL;
	if (xprt->closing || request->context->closing)
		return -ECONNRESET;
	return client_add(request->context, rpc_client_attach(xprt->owner), program, version,
			  client);
}

static bool lies_in(const struct span *span, const struct buf *buf)
{
	if (!buf)
		return false;

	uintptr_t offset = (uintptr_t)span->data - (uintptr_t)buf->data;

	return offset <= buf->size && span->len <= buf->size - offset;
}

/* Finds the buffer that holds @item, or else copies it to the reply buffer, above @floor. */
static bool hold_item(struct rpcrdma_request *request, struct span *item, size_t floor)
{
	item->buf = request->rpc->transport->call.buf;
	if (lies_in(item, item->buf))
		return true;
	item->buf = request->rpc->buf;
	if (lies_in(item, item->buf))
		return true;

	uint8_t *copy = take_room(request, item->len, floor);

	if (copy && item->len)
		memcpy(copy, item->data, item->len);
	item->data = copy;
	return copy != NULL;
}

static bool encode_reply(struct rpcrdma_request *request, struct body *results,
			 struct message *reply)
{
	struct buf *buf = request->rpc->buf;
	struct span room = { buf->data, buf, (uint32_t)request->free_end, false };
	struct rpc_reply_header header = { .status = RPC_SUCCESS };
	uint8_t *start = rpc_put_reply(buf->data, request->rpc->header.xid, &header);
	struct rpc_stream stream;

	rpc_stream_encode(&stream, &room, reply);
	if (!XDR_SETPOS(&stream.xdr, (u_int)(start - buf->data)) || !xdr_body(&stream.xdr, results))
		return false;
	rpc_stream_finish(&stream);
	for (unsigned int i = 0; i < reply->count; i++)
		if (reply->spans[i].direct &&
		    !hold_item(request, &reply->spans[i], XDR_GETPOS(&stream.xdr)))
			return false;
	return true;
}

int rpcrdma_reply(struct rpcrdma_request *request, xdrproc_t encode, void *results)
{
	struct body body = { .routine = encode, .object = results };
	struct message reply;

	if (!encode_reply(request, &body, &reply)) {
		rpcrdma_refuse(request, RPC_SYSTEMERROR);
		return -EMSGSIZE;
	}
	list_remove(&request->link);
	rpc_reply_message(request->rpc, &reply);
	return 0;
}

void rpcrdma_refuse(struct rpcrdma_request *request, enum clnt_stat status)
{
	list_remove(&request->link);
	if (status == RPC_AUTHERROR)
		rpc_refuse_auth(request->rpc, AUTH_TOOWEAK);
	else if (status == RPC_CANTDECODEARGS || status == RPC_PROCUNAVAIL)
		rpc_refuse(request->rpc, status);
	else
		rpc_refuse(request->rpc, RPC_SYSTEMERROR);
}
