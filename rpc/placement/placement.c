#include "rpc/placement/placement.h"

#include "rpc/placement/rules.h"

#define NFS_PROGRAM 100003
#define NFS4_COMPOUND 1

/* The transport's header in front of a reply, with one Write chunk of 16 segments. */
#define TRANSPORT_HEADER_MAX (28 + 8 + 16 * 16)

/* RFC 2203. */
#define GSS_CRED_PROCEDURE 4
#define GSS_CRED_SERVICE 12
#define GSS_PROCEDURE_DATA 0
#define GSS_SERVICE_NONE 1

/* Whether arguments and results are plain XDR: integrity and privacy wrap them. */
static bool in_the_clear(const struct rpc_call_header *header)
{
	const rpc_bytes *cred = &header->cred_body;

	if (header->cred.flavor != RPCSEC_GSS)
		return header->cred.flavor <= AUTH_SHORT;
	return cred->len >= GSS_CRED_SERVICE + sizeof(uint32_t) &&
	       load_be32(cred->data + GSS_CRED_PROCEDURE) == GSS_PROCEDURE_DATA &&
	       load_be32(cred->data + GSS_CRED_SERVICE) == GSS_SERVICE_NONE;
}

/* NULL if there are no rules for this call. */
static const struct operation *procedure_of(const struct rpc_call_header *header)
{
	static const struct field nothing[] = { { FIELD_END, 0, NULL } };
	static const struct operation null = { nothing, nothing };

	if (!in_the_clear(header))
		return NULL;
	if (header->procedure == NULLPROC)
		return &null;
	if (header->program != NFS_PROGRAM)
		return NULL;
	if (header->version == 3 && header->procedure < NFS3_RULES)
		return &nfs3_rules[header->procedure];
	if (header->version == 4 && header->procedure == NFS4_COMPOUND)
		return &nfs4_compound;
	return NULL;
}

/* With @bound, walks the arguments and adds to it; without, walks the results. */
static bool walk_operation(const struct operation *operation, struct walk *walk,
			   struct bound *bound)
{
	if (!bound)
		return shape_walk(operation->results, walk);
	if (!shape_walk(operation->arguments, walk))
		return false;
	shape_bound(operation->results, walk->asked, bound);
	return true;
}

static bool walk_procedure(const struct operation *procedure, struct walk *walk,
			   struct bound *bound)
{
	uint32_t count;
	uint32_t number;

	if (!procedure || !walk_operation(procedure, walk, bound))
		return false;
	if (procedure != &nfs4_compound)
		return true;
	if (!cursor_u32(&walk->in, &count))
		return false;
	if (bound)
		bound->bytes += sizeof(count) + count * sizeof(number);
	while (count--) {
		if (!cursor_u32(&walk->in, &number) || number >= NFS4_RULES ||
		    !nfs4_rules[number].arguments ||
		    !walk_operation(&nfs4_rules[number], walk, bound))
			return false;
	}
	return true;
}

/* Cuts a buffer into the spans of a message, from front to back. */
struct cutter {
	const struct span *source;
	uint32_t offset; /* of the first byte that is in no span yet */
	struct message *message;
};

static void cut_until(struct cutter *cutter, uint32_t end)
{
	struct message *message = cutter->message;

	if (end > cutter->offset)
		message->spans[message->count++] =
			span_slice(cutter->source, cutter->offset, end - cutter->offset);
	cutter->offset = end;
}

/* Adds @item, which belongs at @offset, where it takes up @present bytes of the source. */
static void cut_item(struct cutter *cutter, uint32_t offset, struct span item, uint32_t present)
{
	cut_until(cutter, offset);
	item.direct = true;
	cutter->message->spans[cutter->message->count++] = item;
	cutter->offset += present;
}

struct call_walk {
	struct walk walk;
	const uint8_t *largest;
	uint32_t largest_len;
};

static bool found_argument(struct walk *walk, uint32_t len)
{
	struct call_walk *call = container_of(walk, struct call_walk, walk);
	const uint8_t *item = cursor_take(&walk->in, (uint64_t)len + pad4(len));

	if (item && len > call->largest_len) {
		call->largest = item;
		call->largest_len = len;
	}
	return item;
}

/*
 * Only a lone READ gets a Write chunk. Servers need take no more than one, and disagree on whether
 * an empty result uses it up. Linux's NFSv4 READLINK fills it from the length word on.
 */
static void offer_room(const struct bound *bound, uint32_t inline_size, struct xprt_call *out)
{
	uint64_t bytes = bound->bytes;

	out->sink_count = bound->direct_count == 1 && bound->asked_for && bound->direct_bytes &&
			  bytes + TRANSPORT_HEADER_MAX <= inline_size;
	if (out->sink_count)
		out->sinks[0] = (struct span){ .len = bound->direct_bytes };
	else
		bytes += bound->direct_bytes;
	out->reply_max = MIN(bytes, MESSAGE_MAX_SIZE);
}

void placement_prepare_call(const struct rpc_call_header *header, const struct span *call,
			    uint32_t inline_size, struct xprt_call *out)
{
	struct call_walk found = {
		.walk.in = { call->data + header->size, call->len - header->size },
		.walk.direct = found_argument,
	};
	struct bound bound = { .bytes = RPC_REPLY_HEADER_MAX };
	struct cutter cutter = { call, 0, &out->message };

	if (!walk_procedure(procedure_of(header), &found.walk, &bound)) {
		bound.bytes = MESSAGE_MAX_SIZE;
		found.largest = NULL;
	}
	offer_room(&bound, inline_size, out);

	out->message.count = 0;
	if (found.largest) {
		uint32_t offset = found.largest - call->data;
		uint32_t len = found.largest_len;

		cut_item(&cutter, offset, span_slice(call, offset, len), len + pad4(len));
	}
	cut_until(&cutter, call->len);
}

struct reply_walk {
	struct walk walk;
	struct cutter cutter;
	const struct xprt_call *call;
	unsigned int items;
	unsigned int wanted;
};

static bool found_result(struct walk *walk, uint32_t len)
{
	struct reply_walk *reply = container_of(walk, struct reply_walk, walk);
	const struct xprt_call *call = reply->call;
	const struct span *placed = &call->placed[reply->items];
	uint32_t offset = walk->in.at - call->reply.data;
	uint64_t padded = (uint64_t)len + pad4(len);

	if (reply->items < call->placed_count && placed->len) {
		/* Some servers count the padding. */
		if (placed->len != len && placed->len != padded)
			return false;
		cut_item(&reply->cutter, offset, span_slice(placed, 0, len), 0);
	} else {
		if (!cursor_take(&walk->in, padded))
			return false;
		cut_item(&reply->cutter, offset, span_slice(&call->reply, offset, len), padded);
	}
	return ++reply->items < reply->wanted;
}

/* Whether it reached the end of the results. */
static bool walk_reply(const struct rpc_call_header *header, struct reply_walk *reply)
{
	const struct span *source = &reply->call->reply;
	struct rpc_reply_header outcome;

	rpc_parse_reply(source, &outcome);
	if (outcome.status != RPC_SUCCESS)
		return true;
	reply->walk.in = (struct cursor){ source->data + outcome.size, source->len - outcome.size };
	return walk_procedure(procedure_of(header), &reply->walk, NULL);
}

bool placement_split_reply(const struct rpc_call_header *header, const struct xprt_call *call,
			   unsigned int write_chunks, struct message *reply)
{
	struct reply_walk found = {
		.walk.direct = found_result,
		.cutter = { &call->reply, 0, reply },
		.call = call,
		.wanted = MIN(MAX(write_chunks, call->placed_count), MESSAGE_MAX_DIRECT),
	};

	reply->count = 0;
	if (found.wanted && !walk_reply(header, &found)) {
		for (unsigned int i = found.items; i < call->placed_count; i++)
			if (call->placed[i].len)
				return false;
	}
	cut_until(&found.cutter, call->reply.len);
	return true;
}
