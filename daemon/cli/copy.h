/*
 * The pipeline of get and put: a range of a file moves in pieces, several at once, with the local
 * file's I/O on a worker. Functions that return false have called fail().
 */
#pragma once

#include "daemon/cli/mount.h"

#define COPY_MAX_DEPTH 64

extern const struct flag copy_flags[];

struct piece {
	struct copy *copy;
	uint64_t offset; /* of what is left of it */
	uint32_t len;
	struct span data; /* what is to be written, to the file or to the server */
	struct buf *buf;  /* put's; dropped by copy_close() */
	struct rpc_call call;
	struct work work;
	int file_error; /* from the worker */

	/* Private. */
	struct timer retry;
	uint64_t retry_deadline;
	bool calling;
};

struct copy {
	/* Moves a piece, and ends in piece_advance() or piece_fail(). */
	void (*start)(struct piece *piece);
	struct remote remote;
	struct rpc_url url;
	const char *local_path;
	int fd;
	struct handle file;
	uint64_t size;
	uint32_t piece_size;

	/* Private. */
	struct workqueue *workers;
	struct piece pieces[COPY_MAX_DEPTH];
	unsigned int busy;
	bool failed;
	uint64_t next;
	uint64_t end;
	uint64_t moved;
	uint64_t began;
	uint64_t progress_due;
	bool progress_shown;
};

bool copy_open(struct copy *copy, const char *url, const char *local_path);
/* Moves the bytes from @offset up to @end. Afterwards nothing is in flight. */
bool copy_range(struct copy *copy, uint64_t offset, uint64_t end);
/* Reports, if @ok, and returns the exit status. */
int copy_close(struct copy *copy, bool ok);

void piece_work(struct piece *piece, void (*run)(struct work *work),
		void (*done)(struct work *work));
void piece_call(struct piece *piece, const struct procedure *procedure, void *args, uint32_t bulk,
		void (*done)(struct rpc_call *call));
/* First in a call's done(). If this is false, the piece has failed or will start again. */
bool piece_receive(struct piece *piece, const struct procedure *procedure, void *results);
/* @len bytes have arrived. What is left of the piece, or else the next one, is started. */
void piece_advance(struct piece *piece, uint32_t len);
/* Ends the copy. Only the first failure is reported. */
void piece_fail(struct piece *piece, const char *path, const char *why);
