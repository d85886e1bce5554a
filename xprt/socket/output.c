/*
 * The output queue: short runs of bytes are gathered in a buffer, long ones sent from where
 * they are.
 */
#include "xprt/socket/socket.h"

#include <errno.h>
#include <fcntl.h>

#define STAGING_SIZE (18 * KIB)
#define MAX_VECTOR 256
/*
 * When one system call has begun 16 segments, of a little under 64 KiB, Linux stops to handle their
 * ACKs. The end of a 1 MiB message would wait for that, unless an earlier call began the first.
 */
#define LONGEST_UNBROKEN_SEND (1000 * KIB)

struct piece {
	struct list link;
	struct span span;
	bool ends_segment;
};

static void free_piece(struct socket *socket, struct piece *piece)
{
	list_remove(&piece->link);
	buf_put(piece->span.buf);
	freelist_put(&socket->loop->objects[LOOP_PIECE], piece, sizeof(*piece));
}

void socket_output_drop(struct socket *socket)
{
	list_for_each_safe(piece, &socket->pieces, struct piece, link)
		free_piece(socket, piece);
	buf_put(socket->staging);
	socket->staging = NULL;
	task_cancel(&socket->flush);
	watch_stop(&socket->output);
}

/* Only if there is one. */
static struct piece *last_piece(struct socket *socket)
{
	return container_of(socket->pieces.prev, struct piece, link);
}

static bool append(struct socket *socket, const struct span *span)
{
	struct piece *piece = freelist_get(&socket->loop->objects[LOOP_PIECE], sizeof(*piece));

	if (!piece) {
		socket_fail(socket, -ENOMEM, NULL);
		return false;
	}
	piece->span = *span;
	piece->ends_segment = false;
	buf_hold(span->buf);
	list_append(&socket->pieces, &piece->link);
	socket->queued += span->len;
	loop_flush_later(socket->loop, &socket->flush);
	return true;
}

static bool renew_staging(struct socket *socket)
{
	buf_put(socket->staging);
	socket->staging = socket->fd < 0 ? NULL : buf_alloc(socket->loop, STAGING_SIZE);
	socket->staged = 0;
	if (socket->staging)
		return true;
	socket_fail(socket, -ENOMEM, NULL);
	return false;
}

uint8_t *socket_reserve(struct socket *socket, size_t len)
{
	/* Spares every caller a check for the one case in which its bytes no longer matter. */
	static _Thread_local uint8_t discard[SOCKET_MAX_RESERVE];

	if ((!socket->staging || socket->staged + len > STAGING_SIZE) && !renew_staging(socket))
		return discard;

	struct span span = { socket->staging->data + socket->staged, socket->staging, (uint32_t)len,
			     false };
	struct piece *last = last_piece(socket);

	socket->staged += len;
	if (!list_empty(&socket->pieces) && last->span.buf == span.buf && !last->ends_segment) {
		last->span.len += len;
		socket->queued += len;
		return span.data;
	}
	return append(socket, &span) ? span.data : discard;
}

void socket_queue(struct socket *socket, const struct span *span)
{
	if (!span->len || socket->fd < 0)
		return;
	if (span->data && span->len <= SOCKET_MAX_RESERVE) {
		memcpy(socket_reserve(socket, span->len), span->data, span->len);
		socket->loop->stats.copied_bytes += span->len;
	} else {
		append(socket, span);
	}
}

void socket_end_segment(struct socket *socket)
{
	if (!list_empty(&socket->pieces))
		last_piece(socket)->ends_segment = true;
}

static void advance(struct socket *socket, size_t len)
{
	socket->written += len;
	list_for_each_safe(piece, &socket->pieces, struct piece, link) {
		uint32_t part = (uint32_t)MIN(len, piece->span.len);

		len -= part;
		if (!piece->span.data)
			piece->span.buf->piped -= part;
		if (part < piece->span.len) {
			piece->span = span_slice(&piece->span, part, piece->span.len - part);
			break;
		}
		free_piece(socket, piece);
		watch_progress(&socket->output);
	}
}

/* These two send what they can of the first pieces, and set @offered to what they tried. */

static ssize_t send_pages(struct socket *socket, struct piece *piece, size_t *offered)
{
	unsigned int more = list_next(&socket->pieces, piece, link) ? SPLICE_F_MORE : 0;

	*offered = piece->span.len;
	return splice(piece->span.buf->pipe[0], NULL, socket->fd, NULL, piece->span.len,
		      SPLICE_F_NONBLOCK | more);
}

static ssize_t send_bytes(struct socket *socket, size_t *offered)
{
	struct iovec vector[MAX_VECTOR];
	struct msghdr header = { .msg_iov = vector };
	int flags = MSG_NOSIGNAL;

	*offered = 0;
	list_for_each(piece, &socket->pieces, struct piece, link) {
		if (!piece->span.data) {
			flags |= MSG_MORE;
			break;
		}
		if (header.msg_iovlen == MAX_VECTOR || *offered >= SOCKET_BUDGET)
			break;
		vector[header.msg_iovlen++] = (struct iovec){ piece->span.data, piece->span.len };
		*offered += piece->span.len;
		if (piece->ends_segment) {
			flags |= MSG_EOR;
			break;
		}
	}
	if (*offered > LONGEST_UNBROKEN_SEND && vector->iov_len <= SOCKET_MAX_RESERVE) {
		*offered = vector->iov_len;
		header.msg_iovlen = 1;
		flags = MSG_NOSIGNAL | MSG_MORE;
	}
	if (header.msg_iovlen == 1)
		return send(socket->fd, vector->iov_base, vector->iov_len, flags);
	return sendmsg(socket->fd, &header, flags);
}

/* Returns false if the socket has failed. */
static bool send_some(struct socket *socket, struct piece *first)
{
	size_t offered;
	ssize_t len = first->span.data ? send_bytes(socket, &offered)
				       : send_pages(socket, first, &offered);

	if (len < 0 && errno != EAGAIN && errno != EINTR) {
		socket_fail(socket, -errno, NULL);
		return false;
	}
	if (len > 0)
		advance(socket, (size_t)len);
	if (len == (ssize_t)offered)
		return true;
	socket->blocked = true;
	if (event_add(&socket->write_event, NULL))
		socket_fail(socket, -ENOMEM, NULL);
	return socket->fd >= 0;
}

void socket_flush(struct socket *socket)
{
	uint64_t before = socket->written;
	struct piece *first;

	task_cancel(&socket->flush);
	if (socket->held || socket->fd < 0)
		return;
	while (!socket->blocked && (first = list_first(&socket->pieces, struct piece, link))) {
		if (socket->written - before >= SOCKET_BUDGET) {
			loop_defer(socket->loop, &socket->flush);
			break;
		}
		if (!send_some(socket, first))
			return;
	}
	watch_set_waiting(&socket->output, socket->blocked && !socket->connecting);
	if (list_empty(&socket->pieces)) {
		buf_put(socket->staging);
		socket->staging = NULL;
	}
	if (socket->written != before)
		socket->handler->sent(socket);
}

static void run_flush(struct task *task)
{
	socket_flush(container_of(task, struct socket, flush));
}

static void output_stalled(struct watch *watch)
{
	socket_fail(container_of(watch, struct socket, output), -ETIMEDOUT,
		    "the peer does not take what we send");
}

void socket_output_init(struct socket *socket, uint64_t stall_timeout)
{
	list_init(&socket->pieces);
	task_init(&socket->flush, run_flush);
	watch_init(&socket->output, socket->loop, stall_timeout, output_stalled);
}
