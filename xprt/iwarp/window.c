/* STags. Each connection has its own, and each names one span of one call. */
#include "xprt/iwarp/iwarp.h"

#include <errno.h>

/* An STag is an index, from 1, above a key that changes at each use. */
#define KEY_BITS 8
#define KEY_MASK ((1U << KEY_BITS) - 1)
#define GROWTH 32

static void put_free(struct iwarp_windows *windows, struct iwarp_window *window)
{
	if (!windows->free)
		windows->free_tail = &windows->free;
	window->next_free = NULL;
	*windows->free_tail = window;
	windows->free_tail = &window->next_free;
}

static void grow(struct iwarp_windows *windows)
{
	struct iwarp_window **table =
		reallocarray(windows->table, windows->count + GROWTH, sizeof(void *));

	if (!table)
		return;
	windows->table = table;
	for (int i = 0; i < GROWTH; i++) {
		struct iwarp_window *window = calloc(1, sizeof(*window));

		if (!window)
			return;
		table[windows->count++] = window;
		window->window.rkey = windows->count << KEY_BITS;
		put_free(windows, window);
	}
}

int iwarp_open_window(struct qp *qp, const struct span *span, struct region *region UNUSED,
		      enum window_access access, struct window **result)
{
	struct iwarp *iwarp = qp->endpoint;
	struct iwarp_windows *windows = &iwarp->windows;

	if (!windows->free)
		grow(windows);
	if (!windows->free)
		return -ENOMEM;

	struct iwarp_window *window = windows->free;
	uint32_t stag = window->window.rkey;

	windows->free = window->next_free;
	window->window.rkey = (stag & ~KEY_MASK) | ((stag + 1) & KEY_MASK);
	window->span = *span;
	window->access = access;
	window->written_until = 0;
	window->next_read = 0;
	window->valid = true;
	window->open = true;
	*result = &window->window;
	return 0;
}

void iwarp_close_window(struct qp *qp, struct window *closing)
{
	struct iwarp_window *window = container_of(closing, struct iwarp_window, window);
	struct iwarp *iwarp = qp->endpoint;

	buf_put(closing->late_buffer);
	closing->late_buffer = NULL;
	if (!iwarp) {
		free(window);
		return;
	}
	window->valid = false;
	window->open = false;
	if (iwarp->in.window == window || iwarp->socket.written < window->read_until)
		socket_fail(&iwarp->socket, -EPROTO,
			    "the peer was still using a call's memory after its reply");
	put_free(&iwarp->windows, window);
}

struct iwarp_window *iwarp_find_window(const struct iwarp *iwarp, uint32_t stag)
{
	uint32_t index = (stag >> KEY_BITS) - 1;
	struct iwarp_window *window =
		index < iwarp->windows.count ? iwarp->windows.table[index] : NULL;

	return window && window->valid && window->window.rkey == stag ? window : NULL;
}

bool iwarp_back_window(struct iwarp *iwarp, struct iwarp_window *window)
{
	struct buf *buf = buf_alloc(iwarp->qp->loop, window->span.len);

	if (!buf) {
		socket_fail(&iwarp->socket, -ENOMEM, NULL);
		return false;
	}
	window->window.late_buffer = window->span.buf = buf;
	window->span.data = buf->data;
	return true;
}

/* Open windows outlive their endpoint, until iwarp_close_window(). */
void iwarp_free_windows(struct iwarp *iwarp)
{
	for (uint32_t i = 0; i < iwarp->windows.count; i++)
		if (!iwarp->windows.table[i]->open)
			free(iwarp->windows.table[i]);
	free(iwarp->windows.table);
}
