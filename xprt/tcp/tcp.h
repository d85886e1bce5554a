/* RPC on TCP, with record marking (RFC 5531, section 11). */
#pragma once

#include "xprt/connection.h"
#include "xprt/socket/socket.h"

#define RECORD_MARK_SIZE 4
#define RECORD_LAST_FRAGMENT 0x80000000U

/*
 * Input is read into a block, and records that lie whole in it are handed up as slices of it.
 * Any other record is assembled in a buffer of its own.
 */
struct record_reader {
	struct buf *block;
	uint32_t start; /* of what has not been looked at */
	uint32_t end;
	bool bulk; /* the last record was long, so read little ahead */

	uint8_t mark[RECORD_MARK_SIZE];
	uint32_t mark_len;
	uint32_t fragment_left;
	bool last_fragment;
	struct span record; /* so far */
	bool waiting;	    /* for a buffer */
	struct buf_waiter waiter;

	bool readable;
	unsigned int budget; /* records left for this pass */
	struct task run;
};

struct tcp {
	struct connection connection;
	struct socket socket;
	struct record_reader reader;
	struct task end;
};

static inline struct tcp *tcp_of(const struct connection *connection)
{
	return container_of(connection, struct tcp, connection);
}

/* records.c */
void tcp_reader_init(struct tcp *tcp);
void tcp_reader_destroy(struct tcp *tcp);
/* Something has changed that may let the reader go on, or let go of its block. */
void tcp_reader_nudge(struct tcp *tcp);

/* tcp.c. Returns false if there is no room for @record now. Takes its own reference. */
bool tcp_deliver(struct tcp *tcp, const struct span *record);
