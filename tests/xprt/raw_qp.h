/* A peer on the fixture's provider that sends whatever the test writes. */
#pragma once

#include "tests/xprt/fixture.h"
#include "xprt/engine/qp.h"
#include "xprt/rdma/header.h"

#define RAW_RECEIVE_SIZE 4096
#define RAW_MAX_WINDOWS 64

struct words {
	uint8_t bytes[RAW_RECEIVE_SIZE];
	size_t len;
};

#define WORDS(out, ...)                                                                            \
	words_add(out, (const uint32_t[]){ __VA_ARGS__ },                                          \
		  sizeof((const uint32_t[]){ __VA_ARGS__ }) / 4)
void words_add(struct words *out, const uint32_t *words, size_t count);
void words_add_bytes(struct words *out, const void *data, size_t len);
void words_add_segment(struct words *out, struct segment segment);

struct raw_qp {
	struct qp qp;
	struct listener listener;
	uint16_t port; /* for raw_accept(), which chooses one for 0 */
	bool silent;   /* sends no private data */
	bool deaf;     /* posts no Receive */
	bool open;
	bool gone;
	unsigned int received;
	unsigned int reads_done;
	struct words last;
	uint32_t invalidated;
	struct window *windows[RAW_MAX_WINDOWS];
	unsigned int window_count;
};

/* To the fixture's server. */
void raw_connect(struct raw_qp *raw);
/* Connects @client to @raw. */
void raw_accept(struct raw_qp *raw, struct client *client);
void raw_close(struct raw_qp *raw);

void raw_send(struct raw_qp *raw, const struct words *message);
void raw_write(struct raw_qp *raw, struct segment to, const void *data);
/* What it reads goes nowhere, and counts in reads_done. */
void raw_read(struct raw_qp *raw, struct segment from);
/* Waits for the message after the @seen first, and decodes it. */
struct rdma_header raw_await(struct raw_qp *raw, unsigned int seen);
struct rdma_header raw_exchange(struct raw_qp *raw, const struct words *message);
struct segment raw_expose(struct raw_qp *raw, void *data, uint32_t len, enum window_access access);
