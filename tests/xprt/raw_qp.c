#include "tests/xprt/raw_qp.h"

#define RAW_DEPTH 256
#define RAW_READS 16

void words_add(struct words *out, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++, out->len += 4)
		store_be32(out->bytes + out->len, words[i]);
}

void words_add_bytes(struct words *out, const void *data, size_t len)
{
	memcpy(out->bytes + out->len, data, len);
	out->len += len;
}

void words_add_segment(struct words *out, struct segment segment)
{
	segment_store(out->bytes + out->len, segment);
	out->len += RDMA_SEGMENT_SIZE;
}

static struct raw_qp *raw_of(struct qp *qp)
{
	return container_of(qp, struct raw_qp, qp);
}

static void received(struct cqe *cqe, const struct wc *wc)
{
	struct rep *rep = container_of(cqe, struct rep, cqe);
	struct raw_qp *raw = raw_of(rep->qp);
	struct buf *buf = rep_retire(rep, wc);

	if (!buf)
		return;
	raw->received++;
	raw->invalidated = wc->invalidated;
	raw->last.len = 0;
	words_add_bytes(&raw->last, buf->data, wc->len);
	buf_put(buf);
	if (!raw->qp.provider->software)
		rep_post(&raw->qp, RAW_RECEIVE_SIZE, received);
}

static void receive_wanted(struct qp *qp)
{
	if (!raw_of(qp)->deaf)
		rep_post(qp, RAW_RECEIVE_SIZE, received);
}

static void device_known(struct qp *qp, const struct qp_params *peer)
{
	struct rdma_private ours = { RAW_RECEIVE_SIZE, RAW_RECEIVE_SIZE,
				     qp->device->invalidatable };
	uint8_t data[RDMA_PRIVATE_SIZE];
	struct qp_params params = { data, raw_of(qp)->silent ? 0 : sizeof(data),
				    peer ? RAW_READS : 0, peer ? 0 : RAW_READS };

	rdma_private_encode(&ours, data);
	CU_ASSERT_EQUAL(qp_open(qp, RAW_DEPTH, RAW_DEPTH), 0);
	for (int i = 0; i < RAW_DEPTH && !qp->provider->software; i++)
		receive_wanted(qp);
	CU_ASSERT_EQUAL(qp_establish(qp, &params), 0);
}

static void established(struct qp *qp, const struct qp_params *peer UNUSED)
{
	raw_of(qp)->open = true;
}

static void failed(struct qp *qp, int error UNUSED, const char *reason UNUSED)
{
	qp_close(qp);
}

static void drained(struct qp *qp)
{
	struct raw_qp *raw = raw_of(qp);

	while (raw->window_count)
		qp_close_window(qp, raw->windows[--raw->window_count]);
	qp_release(qp);
	raw->gone = true;
}

static void init(struct raw_qp *raw, const union address *peer, bool passive)
{
	static const struct qp_handler handler = { device_known, established, receive_wanted,
						   failed, drained };

	raw->qp = (struct qp){ .provider = fixture.options.provider,
			       .handler = &handler,
			       .loop = fixture.loop,
			       .passive = passive,
			       .peer = *peer,
			       .stall_timeout = PATIENCE };
	qp_init(&raw->qp);
}

void raw_connect(struct raw_qp *raw)
{
	init(raw, &fixture.address, false);
	REQUIRE(!raw->qp.provider->resolve(&raw->qp));
	RUN_UNTIL(raw->open);
}

static void incoming(struct listener *listener, void *endpoint, const union address *peer)
{
	struct raw_qp *raw = container_of(listener, struct raw_qp, listener);

	init(raw, peer, true);
	CU_ASSERT_EQUAL(raw->qp.provider->adopt(&raw->qp, endpoint), 0);
}

void raw_accept(struct raw_qp *raw, struct client *client)
{
	const struct provider *provider = fixture.options.provider;

	raw->listener = (struct listener){ fixture.loop, fixture.address, incoming, NULL };
	address_set_port(&raw->listener.address, raw->port);
	REQUIRE(!provider->listen(&raw->listener));
	client_open(client, &raw->listener.address, &fixture.options);
	RUN_UNTIL(raw->open && client->xprt && client->xprt->connected);
	raw->port = address_port(&raw->listener.address);
	provider->unlisten(&raw->listener);
}

void raw_close(struct raw_qp *raw)
{
	qp_close(&raw->qp);
	RUN_UNTIL(raw->gone);
}

static void posted(struct cqe *cqe, const struct wc *wc)
{
	struct wr *wr = container_of(cqe, struct wr, cqe);
	struct raw_qp *raw = wr->owner;

	raw->reads_done += wr->opcode == WR_READ && wc->status == IBV_WC_SUCCESS;
	wr_retire(wr, wc);
}

static void post(struct raw_qp *raw, enum wr_opcode opcode, struct segment segment,
		 const void *data)
{
	struct wr *wr = wr_create(&raw->qp, opcode, posted, raw);

	if (!wr)
		return;

	struct buf *buf = buf_alloc(fixture.loop, segment.length);

	REQUIRE(buf);
	if (data)
		memcpy(buf->data, data, segment.length);
	wr_add_span(wr, &(struct span){ buf->data, buf, segment.length, false });
	buf_put(buf);
	wr->rkey = segment.handle;
	wr->remote_offset = segment.offset;
	wr_post(wr);
}

void raw_send(struct raw_qp *raw, const struct words *message)
{
	post(raw, WR_SEND, (struct segment){ .length = (uint32_t)message->len }, message->bytes);
}

void raw_write(struct raw_qp *raw, struct segment to, const void *data)
{
	post(raw, WR_WRITE, to, data);
}

void raw_read(struct raw_qp *raw, struct segment from)
{
	post(raw, WR_READ, from, NULL);
}

struct rdma_header raw_await(struct raw_qp *raw, unsigned int seen)
{
	struct rdma_header header;

	RUN_UNTIL(raw->received > seen || raw->gone);
	REQUIRE(raw->received == seen + 1);
	REQUIRE(!rdma_header_decode(&header, raw->last.bytes, raw->last.len));
	return header;
}

struct rdma_header raw_exchange(struct raw_qp *raw, const struct words *message)
{
	raw_send(raw, message);

	struct rdma_header reply = raw_await(raw, raw->received);

	CU_ASSERT_EQUAL(reply.xid, load_be32(message->bytes));
	CU_ASSERT_EQUAL(reply.credits,
			fixture.options.credits ? fixture.options.credits : XPRT_DEFAULT_CREDITS);
	return reply;
}

struct segment raw_expose(struct raw_qp *raw, void *data, uint32_t len, enum window_access access)
{
	REQUIRE(raw->window_count < RAW_MAX_WINDOWS);

	struct window *window =
		qp_expose(&raw->qp, &(struct span){ .data = data, .len = len }, access);

	REQUIRE(window);
	raw->windows[raw->window_count++] = window;
	return (struct segment){ window->rkey, len, window->offset };
}
