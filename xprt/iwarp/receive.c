/* Taking FPDUs apart and placing their payloads. */
#include "xprt/iwarp/iwarp.h"

#include <errno.h>

enum header_offset {
	AT_DDP_CONTROL = 2,
	AT_RDMAP_CONTROL = 3,
	AT_STAG = 4,
	AT_TAGGED_OFFSET = 8,
	AT_QUEUE = 8,
	AT_SEQUENCE = 12,
	AT_MESSAGE_OFFSET = 16,
};

static bool is_tagged(const struct iwarp_input *in)
{
	return in->header[AT_DDP_CONTROL] & DDP_TAGGED;
}

static bool is_last(const struct iwarp_input *in)
{
	return in->header[AT_DDP_CONTROL] & DDP_LAST;
}

static enum rdmap_opcode opcode_of(const struct iwarp_input *in)
{
	return in->header[AT_RDMAP_CONTROL] & RDMAP_OPCODE_MASK;
}

static uint32_t header_size(const struct iwarp_input *in)
{
	return is_tagged(in) ? SHORT_HEADER : sizeof(in->header);
}

static void expect(struct iwarp_input *in, enum fpdu_part part, uint8_t *to, uint32_t len)
{
	in->part = part;
	in->to = to;
	in->left = len;
}

void iwarp_input_init(struct iwarp_input *in)
{
	in->small_bytes = SOCKET_BULK;
	expect(in, FPDU_HEADER, in->header, SHORT_HEADER);
}

static bool refuse(struct iwarp *iwarp, enum terminate_code code, const char *reason)
{
	iwarp_terminate(iwarp, code, reason);
	return false;
}

static bool within(const struct span *span, uint64_t offset, uint32_t len)
{
	return offset <= span->len && len <= span->len - offset;
}

/* Each begin_*() checks a header, and says where the payload goes. */

static bool begin_write(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;
	uint64_t offset = load_be64(in->header + AT_TAGGED_OFFSET);

	if (!in->payload_len)
		return true;

	struct iwarp_window *window = iwarp_find_window(iwarp, load_be32(in->header + AT_STAG));

	if (!window)
		return refuse(iwarp, TERMINATE_STAG, "a Write to an invalid STag");
	if (window->access != WINDOW_WRITE)
		return refuse(iwarp, TERMINATE_ACCESS, "a Write to memory that it may only read");
	if (!within(&window->span, offset, in->payload_len))
		return refuse(iwarp, TERMINATE_BOUNDS, "a Write out of bounds");
	if (!window->span.data && !iwarp_back_window(iwarp, window))
		return false;
	in->window = window;
	in->payload = window->span.data + offset;

	uint32_t end = (uint32_t)offset + in->payload_len;

	/* A caller's own memory must stay as it is past the end of a short result. */
	if (window->span.buf && end >= window->written_until)
		in->room_after = window->span.len - end;
	window->written_until = MAX(window->written_until, end);
	return true;
}

static bool begin_response(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;
	const struct wr *read = iwarp->reads.first;

	if (!read || load_be32(in->header + AT_STAG) != IWARP_SINK_STAG)
		return refuse(iwarp, TERMINATE_STAG, "a Read Response that was not asked for");

	uint32_t due = read->spans[0].len - in->response_len;

	if (load_be64(in->header + AT_TAGGED_OFFSET) != in->response_len || in->payload_len > due ||
	    (is_last(in) && in->payload_len != due))
		return refuse(iwarp, TERMINATE_BOUNDS,
			      "a Read Response of the wrong place or size");
	in->payload = read->spans[0].data + in->response_len;
	in->room_after = due - in->payload_len;
	return true;
}

static bool in_sequence(struct iwarp *iwarp, enum ddp_queue queue, uint32_t offset)
{
	const struct iwarp_input *in = &iwarp->in;

	if (load_be32(in->header + AT_QUEUE) != queue)
		return refuse(iwarp, TERMINATE_QUEUE, "a message on the wrong queue");
	if (load_be32(in->header + AT_SEQUENCE) != in->sequence[queue] + 1)
		return refuse(iwarp, TERMINATE_SEQUENCE, "a message out of sequence");
	if (load_be32(in->header + AT_MESSAGE_OFFSET) != offset)
		return refuse(iwarp, TERMINATE_OFFSET, "a segment out of sequence");
	return true;
}

static bool begin_send(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;

	if (!in_sequence(iwarp, DDP_SENDS, in->send_len))
		return false;
	if (!in->rep)
		in->rep = qp_demand_receive(iwarp->qp);
	if (!in->rep)
		return refuse(iwarp, TERMINATE_NO_BUFFER, "a Send beyond its credits");
	if (in->payload_len > in->rep->size - in->send_len)
		return refuse(iwarp, TERMINATE_TOO_LONG, "a Send beyond the inline size");
	in->payload = in->rep->buf->data + in->send_len;
	return true;
}

static bool begin_control(struct iwarp *iwarp, enum ddp_queue queue, uint32_t min, uint32_t max)
{
	const struct iwarp_input *in = &iwarp->in;

	if (in->payload_len < min || in->payload_len > max || !is_last(in))
		return refuse(iwarp, TERMINATE_TOO_LONG, "a control message of the wrong size");
	return in_sequence(iwarp, queue, 0);
}

static bool begin_payload(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;
	uint32_t framed = FPDU_LENGTH_SIZE + load_be16(in->header);
	enum rdmap_opcode opcode = opcode_of(in);

	if ((in->header[AT_DDP_CONTROL] & DDP_VERSION_MASK) != DDP_VERSION)
		return refuse(iwarp,
			      is_tagged(in) ? TERMINATE_TAGGED_VERSION : TERMINATE_UNTAGGED_VERSION,
			      "an unknown version of DDP");
	if ((in->header[AT_RDMAP_CONTROL] & RDMAP_VERSION_MASK) != RDMAP_VERSION)
		return refuse(iwarp, TERMINATE_RDMAP_VERSION, "an unknown version of RDMAP");
	if (framed < header_size(in))
		return refuse(iwarp, TERMINATE_FRAMING, "an FPDU shorter than its header");
	if (opcode > RDMAP_TERMINATE ||
	    is_tagged(in) != (opcode == RDMAP_WRITE || opcode == RDMAP_READ_RESPONSE))
		return refuse(iwarp, TERMINATE_OPCODE, "an unexpected opcode");

	in->payload_len = framed - header_size(in);
	in->payload = in->control;
	in->room_after = 0;
	switch (opcode) {
	case RDMAP_WRITE:
		return begin_write(iwarp);
	case RDMAP_READ_RESPONSE:
		return begin_response(iwarp);
	case RDMAP_READ_REQUEST:
		return begin_control(iwarp, DDP_READ_REQUESTS, RDMAP_READ_REQUEST_SIZE,
				     RDMAP_READ_REQUEST_SIZE);
	case RDMAP_TERMINATE:
		return begin_control(iwarp, DDP_TERMINATES, sizeof(uint32_t), sizeof(in->control));
	default:
		return begin_send(iwarp);
	}
}

/* Each end_*() acts on an FPDU that has arrived whole. */

static bool end_send(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;
	uint32_t invalidated = 0;

	in->send_len += in->payload_len;
	if (!is_last(in))
		return true;
	if (opcode_of(in) == RDMAP_SEND_INVALIDATE ||
	    opcode_of(in) == RDMAP_SEND_SOLICITED_INVALIDATE) {
		invalidated = load_be32(in->header + AT_STAG);

		struct iwarp_window *window = iwarp_find_window(iwarp, invalidated);

		if (!window)
			return refuse(iwarp, TERMINATE_CANNOT_INVALIDATE,
				      "a Send that invalidates an invalid STag");
		window->valid = false;
	}
	iwarp_complete(iwarp->qp->receive_cq, &in->rep->cqe, in->send_len, invalidated);
	in->rep = NULL;
	in->send_len = 0;
	in->sequence[DDP_SENDS]++;
	return true;
}

static bool end_response(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;

	in->response_len += in->payload_len;
	if (is_last(in)) {
		iwarp_complete(iwarp->qp->send_cq, &wr_queue_pop(&iwarp->reads)->cqe, 0, 0);
		in->response_len = 0;
	}
	return true;
}

/* Sets @source to what a Read of @len bytes asks for. Returns NULL after a failure. */
static struct iwarp_window *find_source(struct iwarp *iwarp, uint32_t len, struct span *source)
{
	const uint8_t *request = iwarp->in.control;
	struct iwarp_window *window = iwarp_find_window(iwarp, load_be32(request + 16));
	uint64_t offset = load_be64(request + 20);

	if (!window) {
		refuse(iwarp, TERMINATE_READ_STAG, "a Read of an invalid STag");
	} else if (window->access != WINDOW_READ) {
		refuse(iwarp, TERMINATE_ACCESS, "a Read of memory that it may only write");
	} else if (!within(&window->span, offset, len)) {
		refuse(iwarp, TERMINATE_READ_BOUNDS, "a Read out of bounds");
	} else if (!window->span.data && offset != window->next_read) {
		socket_fail(&iwarp->socket, -ECONNRESET,
			    "closed to send a call from memory instead");
	} else {
		window->next_read = (uint32_t)offset + len;
		*source = span_slice(&window->span, (uint32_t)offset, len);
		return window;
	}
	return NULL;
}

static bool end_read_request(struct iwarp *iwarp)
{
	const uint8_t *request = iwarp->in.control;
	uint32_t len = load_be32(request + 12);
	uint32_t turn = ++iwarp->in.sequence[DDP_READ_REQUESTS] % IWARP_MAX_READS;
	struct iwarp_window *window = NULL;
	struct span source = { 0 };

	if (!iwarp->response_ends)
		iwarp->response_ends = calloc(IWARP_MAX_READS, sizeof(uint64_t));
	if (!iwarp->response_ends) {
		socket_fail(&iwarp->socket, -ENOMEM, NULL);
		return false;
	}
	if (iwarp->response_ends[turn] > iwarp->socket.written)
		return refuse(iwarp, TERMINATE_NO_BUFFER, "more Reads than were agreed");
	/* An empty Read's STag means nothing. Some peers send one to say that they are ready. */
	if (len && !(window = find_source(iwarp, len, &source)))
		return false;
	iwarp_send_tagged(iwarp, RDMAP_READ_RESPONSE, load_be32(request), load_be64(request + 4),
			  &source);
	iwarp->response_ends[turn] = iwarp->socket.queued;
	if (window)
		window->read_until = iwarp->socket.queued;
	return iwarp->socket.fd >= 0;
}

static bool crc_is_right(const struct iwarp_input *in)
{
	uint32_t pad = pad4(in->payload_len);
	uint32_t crc = iwarp_crc(FPDU_CRC_SEED, in->header, header_size(in));

	crc = htole32(~iwarp_crc(iwarp_crc(crc, in->payload, in->payload_len), in->trailer, pad));
	return !memcmp(&crc, in->trailer + pad, sizeof(crc));
}

static bool end_fpdu(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;

	if (iwarp->qp->crc && !crc_is_right(in))
		return refuse(iwarp, TERMINATE_CRC, "a wrong CRC");
	in->window = NULL;
	if (is_last(in))
		watch_progress(&iwarp->socket.input);
	if (iwarp->socket.held) {
		iwarp->socket.held = false;
		loop_flush_later(iwarp->qp->loop, &iwarp->socket.flush);
	}
	switch (opcode_of(in)) {
	case RDMAP_WRITE:
		return true;
	case RDMAP_READ_RESPONSE:
		return end_response(iwarp);
	case RDMAP_READ_REQUEST:
		return end_read_request(iwarp);
	case RDMAP_TERMINATE:
		qp_fail(iwarp->qp, -EPROTO, "the peer sent an iWARP Terminate, code %#06x",
			load_be16(in->control));
		return false;
	default:
		return end_send(iwarp);
	}
}

/* The part that was expected is complete: go on to the next. Returns false after a failure. */
static bool next_part(struct iwarp *iwarp)
{
	struct iwarp_input *in = &iwarp->in;

	switch (in->part) {
	case FPDU_HEADER:
		if (in->to < in->header + header_size(in)) {
			in->left = header_size(in) - SHORT_HEADER;
			return true;
		}
		if (!begin_payload(iwarp))
			return false;
		expect(in, FPDU_PAYLOAD, in->payload, in->payload_len);
		in->inside_message = !is_last(in);
		in->small_bytes =
			in->payload_len >= SOCKET_BULK ? 0 : in->small_bytes + in->payload_len;
		return true;
	case FPDU_PAYLOAD:
		expect(in, FPDU_TRAILER, in->trailer, pad4(in->payload_len) + FPDU_CRC_SIZE);
		return true;
	default:
		expect(in, FPDU_HEADER, in->header, SHORT_HEADER);
		return end_fpdu(iwarp);
	}
}

bool iwarp_consume(struct iwarp *iwarp, const uint8_t *data, size_t len)
{
	struct iwarp_input *in = &iwarp->in;

	iwarp->qp->loop->stats.copied_bytes += len;
	while (len >= in->left) {
		in->to = mempcpy(in->to, data, in->left);
		data += in->left;
		len -= in->left;
		if (!next_part(iwarp))
			return false;
	}
	in->to = mempcpy(in->to, data, len);
	in->left -= len;
	return true;
}
