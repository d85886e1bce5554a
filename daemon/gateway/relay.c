#include "daemon/gateway/relay.h"

#include "rpc/placement/placement.h"
#include "xprt/base/log.h"

#include <assert.h>
#include <errno.h>

static void set_whole(struct message *message, const struct span *span)
{
	message->count = 1;
	message->spans[0] = span_slice(span, 0, span->len);
}

static void prepare_whole(struct xprt_call *call, const struct span *span, uint32_t reply_max)
{
	set_whole(&call->message, span);
	call->reply_max = reply_max;
	call->sink_count = 0;
}

void relay_prepare(const struct rpc_request *request, const struct xprt *upstream,
		   struct xprt_call *call)
{
	const struct span *span = &request->transport->call;

	if (upstream->kind == XPRT_RDMA)
		placement_prepare_call(&request->header, span, upstream->inline_receive, call);
	else
		prepare_whole(call, span, MESSAGE_MAX_SIZE);
}

/* Whether the same call may well succeed on a new connection. */
static bool is_passing(int status)
{
	return status == -ECONNRESET || status == -ECANCELED || status == -ENOMEM;
}

static void refuse(struct rpc_request *request, int status)
{
	const struct rpc_call_header *header = &request->header;

	log_warning("%s: program %u version %u procedure %u cannot be carried to its upstream and "
		    "back: %s",
		    address_format(&request->transport->xprt->peer).text, header->program,
		    header->version, header->procedure, strerrordesc_np(-status));
	rpc_refuse(request, RPC_SYSTEMERROR);
}

bool relay_finish(struct rpc_request *request, struct xprt_call *call, int status)
{
	struct rpc_reply_header outcome;
	struct message reply;

	if (is_passing(status)) {
		rpc_drop(request);
		return false;
	}
	if (!status && !placement_split_reply(&request->header, call,
					      request->transport->write_chunks, &reply))
		status = -EBADMSG;
	if (status) {
		xprt_call_release(call);
		refuse(request, status);
		return true;
	}

	rpc_parse_reply(&call->reply, &outcome);
	request->failed = outcome.status != RPC_SUCCESS;
	/* @call goes with the request, so the spans need references of their own. */
	for (unsigned int i = 0; i < reply.count; i++)
		buf_hold(reply.spans[i].buf);
	xprt_call_release(call);
	rpc_reply_message(request, &reply);
	for (unsigned int i = 0; i < reply.count; i++)
		buf_put(reply.spans[i].buf);
	return true;
}

struct callback {
	struct xprt_call call;
	struct xprt_request *request;
};

static_assert(sizeof(struct callback) <= XPRT_CONTEXT_SIZE, "a callback lives in its request");

/* An error at once lets the upstream revoke what it wanted back, without waiting. */
static void refuse_callback(struct xprt_request *request, int status)
{
	uint8_t bytes[RPC_REPLY_HEADER_MAX];
	struct rpc_reply_header header = { .status = RPC_SYSTEMERROR };
	struct span span = { .data = bytes };
	struct message reply;

	log_warning("%s: its callback of %u bytes cannot be carried to the client and back: %s",
		    address_format(&request->xprt->peer).text, request->call.len,
		    strerrordesc_np(-status));
	span.len = rpc_put_reply(bytes, request->xid, &header) - bytes;
	set_whole(&reply, &span);
	xprt_reply(request, &reply);
}

static void callback_done(struct xprt_call *call, int status)
{
	struct xprt_request *request = container_of(call, struct callback, call)->request;
	struct message reply;

	if (status == -ECONNRESET) {
		xprt_drop(request);
	} else if (status) {
		refuse_callback(request, status);
	} else {
		set_whole(&reply, &call->reply);
		buf_hold(reply.spans[0].buf);
		xprt_call_release(call);
		xprt_reply(request, &reply);
		buf_put(reply.spans[0].buf);
	}
}

void relay_callback(struct xprt_request *request, struct xprt *client)
{
	struct callback *callback = (struct callback *)request->context;

	if (!client) {
		xprt_drop(request);
		return;
	}
	callback->request = request;
	callback->call.done = callback_done;
	/* Nothing is placed in this direction, and a reply over RDMA comes inline or not at all. */
	prepare_whole(&callback->call, &request->call, 0);
	xprt_call(client, &callback->call);
}
