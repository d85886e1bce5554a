/* The built-in provider: iWARP on a TCP socket. What its files share. */
#pragma once

#include "xprt/engine/qp.h"
#include "xprt/iwarp/wire.h"
#include "xprt/socket/socket.h"

#include <isa-l/crc.h>

#define IWARP_MAX_READS 128
#define IWARP_INPUT_SIZE (512 * KIB)
/* The STag under which our Reads are answered. No window has index 0. */
#define IWARP_SINK_STAG 1

struct iwarp_device {
	struct device device;
	uint8_t input[IWARP_INPUT_SIZE]; /* emptied by whichever endpoint reads into it */
};

struct iwarp_window {
	struct window window;
	struct span span;
	enum window_access access;
	bool open;		/* its owner has it */
	bool valid;		/* the peer may use it */
	uint64_t read_until;	/* the socket refers to the span until it has written this far */
	uint32_t written_until; /* nothing that the peer has written lies past this */
	uint32_t next_read;	/* where the last Read ended; a page buffer cannot seek */
	struct iwarp_window *next_free;
};

struct iwarp_windows {
	struct iwarp_window **table;
	uint32_t count;
	/* Reused oldest first, so that a stale STag stays invalid for as long as can be. */
	struct iwarp_window *free;
	struct iwarp_window **free_tail;
};

struct wr_queue {
	struct wr *first;
	struct wr **tail;
};

#define SHORT_HEADER (FPDU_LENGTH_SIZE + DDP_TAGGED_SIZE)

enum fpdu_part {
	FPDU_HEADER,
	FPDU_PAYLOAD,
	FPDU_TRAILER
};

struct iwarp_input {
	/* The part of the FPDU that is arriving: where its next byte goes, and how many are due. */
	enum fpdu_part part;
	uint8_t *to;
	uint32_t left;

	uint8_t header[FPDU_LENGTH_SIZE + DDP_UNTAGGED_SIZE];
	uint8_t trailer[3 + FPDU_CRC_SIZE];
	uint8_t control[64]; /* the payload of a Read Request or a Terminate */
	uint8_t *payload;
	uint32_t payload_len;
	struct iwarp_window *window; /* that the payload goes to */
	/* Bytes behind the payload that hold nothing yet, and are ours to spoil. */
	uint32_t room_after;

	uint32_t sequence[DDP_QUEUES]; /* of the last whole message */
	struct rep *rep;	       /* that a Send is filling */
	uint32_t send_len;
	uint32_t response_len; /* how much of the oldest Read has been answered */
	bool inside_message;
	uint64_t small_bytes; /* since the last long payload; while few, we read little ahead */
};

struct iwarp_handshake {
	uint8_t frame[MPA_FRAME_SIZE + MPA_MAX_PRIVATE];
	size_t len;
};

struct iwarp {
	struct qp *qp;
	struct socket socket;
	struct iwarp_handshake *handshake; /* NULL once FPDUs flow */
	struct task progress;
	struct timer nudge;

	struct iwarp_input in;
	struct iwarp_windows windows;

	uint32_t sequence[DDP_QUEUES];
	uint32_t max_payload;	/* of an FPDU that we send */
	struct wr_queue unsent; /* Sends and Writes, until the socket has written scratch.number */
	struct wr_queue reads;
	/* Where in the output the latest Read Responses end. Made for the first Read. */
	uint64_t *response_ends;
};

static inline void wr_queue_init(struct wr_queue *queue)
{
	queue->first = NULL;
	queue->tail = &queue->first;
}

static inline void wr_queue_push(struct wr_queue *queue, struct wr *wr)
{
	wr->next = NULL;
	*queue->tail = wr;
	queue->tail = &wr->next;
}

static inline struct wr *wr_queue_pop(struct wr_queue *queue)
{
	struct wr *wr = queue->first;

	queue->first = wr->next;
	if (!queue->first)
		queue->tail = &queue->first;
	return wr;
}

static inline uint32_t iwarp_crc(uint32_t crc, const uint8_t *data, size_t len)
{
	return len ? crc32_iscsi((unsigned char *)data, (int)len, crc) : crc;
}

/* cq.c */
int iwarp_create_cq(struct cq *cq);
void iwarp_destroy_cq(struct cq *cq);
int iwarp_poll_cq(struct cq *cq, struct wc *wc, int max);
int iwarp_arm_cq(struct cq *cq);
void iwarp_complete(struct cq *cq, struct cqe *cqe, uint32_t len, uint32_t invalidated);

/* endpoint.c */
void iwarp_report_device(struct iwarp *iwarp, const struct qp_params *peer);
void iwarp_start_fpdus(struct iwarp *iwarp);

/* input.c */
void iwarp_receive(struct iwarp *iwarp);

/* mpa.c */
void mpa_read_frame(struct iwarp *iwarp);
int mpa_establish(struct qp *qp, const struct qp_params *params);
void mpa_reject(void *endpoint);

/* receive.c */
void iwarp_input_init(struct iwarp_input *in);
/* Takes the next bytes of the stream. Returns false once the connection has failed. */
bool iwarp_consume(struct iwarp *iwarp, const uint8_t *data, size_t len);

/* send.c */
uint32_t iwarp_max_payload(const struct iwarp *iwarp);
int iwarp_post_send(struct qp *qp, struct wr *chain);
void iwarp_sent(struct iwarp *iwarp);
void iwarp_send_tagged(struct iwarp *iwarp, enum rdmap_opcode opcode, uint32_t stag,
		       uint64_t offset, const struct span *span);
/* Tells the peer what it did wrong, and fails the connection. */
void iwarp_terminate(struct iwarp *iwarp, enum terminate_code code, const char *reason);

/* window.c */
int iwarp_open_window(struct qp *qp, const struct span *span, struct region *region,
		      enum window_access access, struct window **result);
void iwarp_close_window(struct qp *qp, struct window *closing);
struct iwarp_window *iwarp_find_window(const struct iwarp *iwarp, uint32_t stag);
/* Gives it its late buffer. Returns false if that fails the connection. */
bool iwarp_back_window(struct iwarp *iwarp, struct iwarp_window *window);
void iwarp_free_windows(struct iwarp *iwarp);
