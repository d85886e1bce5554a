/* The MPA start-up exchange. We ask in revision 2, and answer in the revision we are asked in. */
#include "xprt/iwarp/iwarp.h"

#include <errno.h>

/* Revision 1 does not say how many Reads the peer can hold, and one too many is fatal. */
#define ASSUMED_READS 1

struct frame {
	uint8_t flags;
	uint8_t revision;
	uint16_t ird;
	uint16_t ord;
	const uint8_t *private_data;
	size_t private_len;
};

static size_t enhanced_size(uint8_t flags)
{
	return flags & MPA_ENHANCED ? MPA_ENHANCED_SIZE : 0;
}

static size_t encode(uint8_t *out, const char *key, const struct frame *frame)
{
	uint8_t *p = mempcpy(out, key, MPA_KEY_SIZE);

	*p++ = frame->flags;
	*p++ = frame->revision;
	p = store_be16(p, (uint16_t)(enhanced_size(frame->flags) + frame->private_len));
	if (frame->flags & MPA_ENHANCED)
		p = store_be16(store_be16(p, frame->ird), frame->ord);
	if (frame->private_len)
		p = mempcpy(p, frame->private_data, frame->private_len);
	return (size_t)(p - out);
}

static bool decode(const struct iwarp_handshake *handshake, struct frame *frame)
{
	const uint8_t *p = handshake->frame + MPA_KEY_SIZE;

	*frame = (struct frame){ .flags = p[0], .revision = p[1], .ird = ASSUMED_READS };
	if (frame->revision < 2)
		frame->flags &= ~MPA_ENHANCED;

	size_t fixed = MPA_FRAME_SIZE + enhanced_size(frame->flags);

	if (handshake->len < fixed || frame->revision < 1 || frame->revision > 2)
		return false;
	if (frame->flags & MPA_ENHANCED) {
		frame->ird = load_be16(p + 4);
		frame->ord = load_be16(p + 6);
	}
	frame->private_data = handshake->frame + fixed;
	frame->private_len = handshake->len - fixed;
	return true;
}

static void send_frame(struct iwarp *iwarp, const char *key, const struct frame *frame)
{
	uint8_t bytes[MPA_FRAME_SIZE + MPA_MAX_PRIVATE];
	struct span span = { .data = bytes, .len = (uint32_t)encode(bytes, key, frame) };

	socket_queue(&iwarp->socket, &span);
	socket_flush(&iwarp->socket);
}

static const struct frame rejection = { .flags = MPA_REJECTED, .revision = 2 };

void mpa_reject(void *endpoint)
{
	uint8_t bytes[MPA_FRAME_SIZE];

	socket_reject(endpoint, bytes, encode(bytes, MPA_REPLY_KEY, &rejection));
}

/* Any of the three ready-to-receive messages does for us, as all are empty. */
static void choose_ready_message(const struct frame *request, struct frame *reply)
{
	if (!(request->ird & MPA_IRD_PEER_TO_PEER))
		return;
	if (request->ord & MPA_ORD_READY_BY_WRITE) {
		reply->ord |= MPA_ORD_READY_BY_WRITE;
	} else if (request->ord & MPA_ORD_READY_BY_READ) {
		reply->ord |= MPA_ORD_READY_BY_READ;
		reply->ird = MAX(reply->ird, 1);
	} else {
		reply->ird |= MPA_IRD_READY_BY_SEND;
	}
	reply->ird |= MPA_IRD_PEER_TO_PEER;
}

int mpa_establish(struct qp *qp, const struct qp_params *params)
{
	struct iwarp *iwarp = qp->endpoint;
	struct frame request;
	struct frame frame = {
		.flags = MPA_ENHANCED | (qp->crc ? MPA_CRC : 0),
		.revision = 2,
		.ird = (uint16_t)params->reads_in,
		.ord = (uint16_t)params->reads_out,
		.private_data = params->private_data,
		.private_len = params->private_len,
	};

	if (!qp->passive) {
		send_frame(iwarp, MPA_REQUEST_KEY, &frame);
		return 0;
	}
	decode(iwarp->handshake, &request);
	frame.revision = request.revision;
	frame.flags &= request.flags | ~MPA_ENHANCED;
	choose_ready_message(&request, &frame);
	send_frame(iwarp, MPA_REPLY_KEY, &frame);
	iwarp_start_fpdus(iwarp);
	return 0;
}

static void frame_received(struct iwarp *iwarp)
{
	struct qp *qp = iwarp->qp;
	struct frame frame;
	bool understood = decode(iwarp->handshake, &frame);

	if (!qp->passive && frame.flags & MPA_REJECTED) {
		socket_fail(&iwarp->socket, -ECONNABORTED, "the peer rejected the connection");
		return;
	}
	if (!understood || frame.flags & MPA_MARKERS) {
		if (qp->passive)
			send_frame(iwarp, MPA_REPLY_KEY, &rejection);
		socket_fail(&iwarp->socket, -EPROTO,
			    "the peer wants MPA markers, or a revision other than 1 or 2");
		return;
	}

	struct qp_params peer = {
		.private_data = frame.private_data,
		.private_len = frame.private_len,
		.reads_out = frame.ird & MPA_DEPTH_MASK,
		.reads_in = frame.ord & MPA_DEPTH_MASK,
	};

	qp->crc |= !!(frame.flags & MPA_CRC);
	if (qp->passive) {
		iwarp_report_device(iwarp, &peer);
	} else {
		qp_report_established(qp, &peer);
		iwarp_start_fpdus(iwarp);
	}
}

static size_t frame_size(const struct iwarp_handshake *handshake)
{
	if (handshake->len < MPA_FRAME_SIZE)
		return MPA_FRAME_SIZE;
	return MPA_FRAME_SIZE + load_be16(handshake->frame + MPA_FRAME_SIZE - 2);
}

void mpa_read_frame(struct iwarp *iwarp)
{
	struct iwarp_handshake *handshake = iwarp->handshake;
	const char *key = iwarp->qp->passive ? MPA_REQUEST_KEY : MPA_REPLY_KEY;

	do {
		struct iovec rest = { handshake->frame + handshake->len,
				      frame_size(handshake) - handshake->len };
		size_t len = socket_read(&iwarp->socket, &rest, 1);

		if (!len)
			return;
		handshake->len += len;
		if (memcmp(handshake->frame, key, MIN(handshake->len, MPA_KEY_SIZE)) != 0 ||
		    frame_size(handshake) > sizeof(handshake->frame)) {
			socket_fail(&iwarp->socket, -EPROTONOSUPPORT,
				    "the peer does not speak iWARP");
			return;
		}
	} while (handshake->len < frame_size(handshake));
	frame_received(iwarp);
}
