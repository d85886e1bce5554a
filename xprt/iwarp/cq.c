/* A completion queue in software. The reservations keep it from overflowing. */
#include "xprt/iwarp/iwarp.h"

#include <assert.h>
#include <errno.h>

struct queue {
	uint32_t head;
	uint32_t tail;
	bool armed;
	struct wc entries[];
};

int iwarp_create_cq(struct cq *cq)
{
	struct queue *queue = malloc(sizeof(*queue) + cq->size * sizeof(struct wc));

	if (!queue)
		return -ENOMEM;
	queue->head = 0;
	queue->tail = 0;
	queue->armed = false;
	cq->state = queue;
	return 0;
}

void iwarp_destroy_cq(struct cq *cq)
{
	free(cq->state);
}

void iwarp_complete(struct cq *cq, struct cqe *cqe, uint32_t len, uint32_t invalidated)
{
	struct queue *queue = cq->state;

	if (queue->tail == cq->size) {
		queue->tail -= queue->head;
		memmove(queue->entries, queue->entries + queue->head,
			queue->tail * sizeof(struct wc));
		queue->head = 0;
		assert(queue->tail < cq->size);
	}
	queue->entries[queue->tail++] = (struct wc){ cqe, IBV_WC_SUCCESS, 0, len, invalidated };
	if (queue->armed) {
		queue->armed = false;
		cq_notify(cq);
	}
}

int iwarp_poll_cq(struct cq *cq, struct wc *wc, int max)
{
	struct queue *queue = cq->state;
	uint32_t count = MIN(queue->tail - queue->head, (uint32_t)max);

	memcpy(wc, queue->entries + queue->head, count * sizeof(*wc));
	queue->head += count;
	/* Starting again whenever it empties keeps it to a few warm cache lines. */
	if (queue->head == queue->tail)
		queue->head = queue->tail = 0;
	return (int)count;
}

int iwarp_arm_cq(struct cq *cq)
{
	((struct queue *)cq->state)->armed = true;
	return 0;
}
