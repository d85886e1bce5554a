/* What a procedure can do with a call. */
#include "rpc/server.h"

#include "rpc/replay/replay.h"
#include "rpc/tally.h"
#include "xprt/base/clock.h"
#include "xprt/base/log.h"

/* With no @reply, the call is dropped. */
static void end(struct rpc_request *request, const struct message *reply)
{
	struct xprt_request *transport = request->transport;
	uint64_t latency = clock_now() - request->started;
	struct buf *buf = request->buf;

	log_debug("%s: xid %08x: %s after %llu us", address_format(&transport->xprt->peer).text,
		  transport->xid,
		  !reply	    ? "dropped"
		  : request->failed ? "failed"
				    : "answered",
		  latency / MICROSECOND);
	rpc_tally_count(request->tally, latency, request->failed || !reply);
	if (request->replay)
		replay_finish(request->server->replay, request->replay, reply);
	if (reply)
		xprt_reply(transport, reply);
	else
		xprt_drop(transport);
	buf_put(buf);
}

void rpc_reply_message(struct rpc_request *request, const struct message *reply)
{
	end(request, reply);
}

void rpc_drop(struct rpc_request *request)
{
	end(request, NULL);
}

void rpc_refuse_with(struct rpc_request *request, const struct rpc_reply_header *refusal)
{
	uint8_t bytes[8 * BYTES_PER_XDR_UNIT];
	uint8_t *stop = rpc_put_reply(bytes, request->transport->xid, refusal);

	request->failed = true;
	end(request,
	    &(struct message){ 1, { { .data = bytes, .len = (uint32_t)(stop - bytes) } } });
}

void rpc_refuse(struct rpc_request *request, enum clnt_stat status)
{
	rpc_refuse_with(request, &(struct rpc_reply_header){ .status = status });
}

void rpc_refuse_auth(struct rpc_request *request, enum auth_stat why)
{
	rpc_refuse_with(request, &(struct rpc_reply_header){ .status = RPC_AUTHERROR, .why = why });
}

void rpc_reply(struct rpc_request *request, xdrproc_t encode, void *result)
{
	static const struct rpc_reply_header success = { .status = RPC_SUCCESS };
	alignas(uint32_t) uint8_t room[6 * BYTES_PER_XDR_UNIT + RPC_SMALL_REPLY];
	struct rpc_stream stream;
	struct message reply;

	rpc_stream_encode(&stream, &(struct span){ .data = room, .len = sizeof(room) }, &reply);
	stream.at = rpc_put_reply(room, request->transport->xid, &success);
	if (encode && !encode(&stream.xdr, result)) {
		log_error("cannot encode the reply of %s %s", request->tally->program_name,
			  request->tally->procedure_name);
		rpc_refuse(request, RPC_SYSTEMERROR);
		return;
	}
	rpc_stream_finish(&stream);
	end(request, &reply);
}

void rpc_null(struct rpc_request *request)
{
	rpc_reply(request, NULL, NULL);
}

bool rpc_decode(struct rpc_request *request, xdrproc_t decode, void *args)
{
	const struct span *call = &request->transport->call;
	struct span bytes =
		span_slice(call, request->header.size, call->len - request->header.size);
	struct rpc_stream stream;

	rpc_stream_decode(&stream, &bytes, NULL, 0);
	if (decode(&stream.xdr, args))
		return true;
	rpc_refuse(request, RPC_CANTDECODEARGS);
	return false;
}

static void granted(struct buf_waiter *waiter, struct buf *buf)
{
	struct rpc_request *request = container_of(waiter, struct rpc_request, waiter);

	buf_put(request->buf);
	request->buf = buf;
	if (buf)
		request->resume(request);
	else
		rpc_refuse(request, RPC_SYSTEMERROR);
}

void rpc_reserve(struct rpc_request *request, size_t size, rpc_handler *resume)
{
	request->resume = resume;
	request->waiter.granted = granted;

	struct buf *buf = xprt_reply_buffer(request->transport, size, &request->waiter);

	if (buf)
		granted(&request->waiter, buf);
}

static void run_work(struct work *work)
{
	struct rpc_request *request = container_of(work, struct rpc_request, work);

	request->work_handler(request);
}

static void work_done(struct work *work)
{
	struct rpc_request *request = container_of(work, struct rpc_request, work);

	request->resume(request);
}

void rpc_offload(struct rpc_request *request, struct workqueue *queue, bool waits,
		 rpc_handler *work, rpc_handler *resume)
{
	request->work_handler = work;
	request->resume = resume;
	request->work.run = run_work;
	request->work.done = work_done;
	request->work.waits = waits;
	work_submit(request->server->loop, queue, &request->work);
}
