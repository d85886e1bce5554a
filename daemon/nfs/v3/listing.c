/* READDIR and READDIRPLUS. Cookies stay good as a directory changes, so the verifier is 0. */
#include "daemon/nfs/v3/call.h"

#define ATTRIBUTES_SIZE (4 + sizeof(fattr3))
/* An accepted reply's header with a null verifier, and the status. */
#define REPLY_HEAD_SIZE (7 * sizeof(uint32_t))
/* What the client's count covers, apart from the entries. */
#define LISTING_HEAD_SIZE (ATTRIBUTES_SIZE + 8)
#define LISTING_END_SIZE 8

#define ENTRY_SIZE (4 + 8 + 4 + 8)
#define ENTRY_PLUS_SIZE (ENTRY_SIZE + ATTRIBUTES_SIZE + 4 + 4 + FS_HANDLE_MAX)

struct encoder {
	struct fs_listing listing;
	const struct nfs3_call *call;
	struct rpc_stream stream;
	uint32_t len; /* of the whole entries */
};

static bool is_plus(struct nfs3_call *call)
{
	return nfs3_request(call)->header.procedure == NFSPROC3_READDIRPLUS;
}

static bool encode_entry(struct encoder *encoder, const struct fs_entry *entry)
{
	entry3 plain = { entry->inode, entry->name, entry->cookie };

	if (!encoder->listing.describe)
		return xdr_next_entry3(&encoder->stream.xdr, &(next_entry3){ TRUE, { plain } });

	next_entryplus3 next = { .follows = TRUE };
	entryplus3 *plus = &next.next_entryplus3_u.entry;

	plus->entry = plain;
	if (entry->handle.len) {
		plus->attributes.present = TRUE;
		nfs3_put_fattr(encoder->call, &entry->stat,
			       &plus->attributes.post_op_attr_u.attributes);
		plus->object = (post_op_fh3){ TRUE, { nfs3_handle(&entry->handle) } };
	}
	return xdr_next_entryplus3(&encoder->stream.xdr, &next);
}

static bool add_entry(struct fs_listing *listing, const struct fs_entry *entry)
{
	struct encoder *encoder = container_of(listing, struct encoder, listing);

	if (!encode_entry(encoder, entry))
		return false;

	uint32_t len = xdr_getpos(&encoder->stream.xdr);

	listing->room -= len - encoder->len;
	encoder->len = len;
	return true;
}

/* call->count is the room for entries, and becomes their length with the end of the list. */
static int do_list(struct fs_call *fs)
{
	struct nfs3_call *call = nfs3_call_of(fs);
	struct span room = { .data = nfs3_request(call)->buf->data, .len = call->count };
	struct encoder encoder = {
		.listing = { .describe = is_plus(call),
			     .room = room.len,
			     .entry_cost = is_plus(call) ? ENTRY_PLUS_SIZE : ENTRY_SIZE,
			     .add = add_entry },
		.call = call,
	};
	struct message unused;

	rpc_stream_encode(&encoder.stream, &room, &unused);

	int rc = fs_list(fs, &encoder.listing);

	store_be32(store_be32(room.data + encoder.len, FALSE), encoder.listing.complete);
	call->count = encoder.len + LISTING_END_SIZE;
	return rc;
}

static bool_t encode_listing(XDR *xdr, struct nfs3_call *call)
{
	struct buf *buf = nfs3_request(call)->buf;
	READDIR3res result = { .status = nfs3_status(call) };

	nfs3_put_attributes(call, &call->fs.object, &result.READDIR3res_u.ok.attributes);
	return xdr_READDIR3res(xdr, &result) &&
	       (call->fs.error ||
		rpc_encode_span(xdr, &(struct span){ buf->data, buf, call->count, false }));
}

static void reply_listing(struct fs_call *fs)
{
	nfs3_reply(nfs3_call_of(fs), XDR_PROC(encode_listing), nfs3_call_of(fs));
}

/* The arguments of both begin alike. */
static void start_listing(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_call_in(request);

	if (!nfs3_begin(call, &call->args.readdir.dir, reply_listing))
		return;
	fs_list_from(&call->fs, call->args.readdir.cookie);
	fs_call_run(&call->fs, do_list, reply_listing);
}

static uint32_t less(uint32_t from, uint32_t taken)
{
	return from > taken ? from - taken : 0;
}

static void reserve_listing(struct nfs3_call *call, uint32_t count)
{
	struct rpc_request *request = nfs3_request(call);

	count = MIN(count, MESSAGE_MAX_PAYLOAD);
	count = MIN(count, less(request->transport->reply_room, REPLY_HEAD_SIZE));
	call->count = less(count, LISTING_HEAD_SIZE + LISTING_END_SIZE);
	rpc_reserve(request, call->count + LISTING_END_SIZE, start_listing);
}

void nfs3_readdir(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_decode(request, XDR_PROC(xdr_READDIR3args));

	if (call)
		reserve_listing(call, call->args.readdir.count);
}

/* dircount is only a hint, and some clients set it far too low. */
void nfs3_readdirplus(struct rpc_request *request)
{
	struct nfs3_call *call = nfs3_decode(request, XDR_PROC(xdr_READDIRPLUS3args));

	if (call)
		reserve_listing(call, call->args.readdirplus.maxcount);
}
