#include "xprt/engine/pool.h"

struct quota {
	struct budget *budget;
	struct list link; /* on the budget's list while it has waiters */
	struct list waiters;
	size_t used;
	unsigned int pipes;
	bool closed;
};

struct quota *quota_create(struct loop *loop, enum quota_kind kind)
{
	struct quota *quota = calloc(1, sizeof(*quota));

	if (!quota)
		return NULL;
	quota->budget = &loop->buffers->budgets[kind];
	list_init(&quota->link);
	list_init(&quota->waiters);
	return quota;
}

void quota_close(struct quota *quota)
{
	struct buf_waiter *waiter;

	while ((waiter = list_pop(&quota->waiters, struct buf_waiter, task.link)))
		waiter->granted(waiter, NULL);
	if (!list_empty(&quota->link))
		loop_defer(quota->budget->loop, &quota->budget->serve);
	list_remove(&quota->link);
	quota->closed = true;
	if (!quota->used)
		free(quota);
}

static bool within_share(const struct quota *quota, size_t size)
{
	size_t shared = quota->budget->limit / 2;
	size_t left = shared - MIN(shared, quota->budget->used);

	return !quota->used || quota->used + size <= MIN(QUOTA_MAX_BYTES, left);
}

static bool within_budget(const struct budget *budget, size_t size)
{
	return size <= budget->limit - budget->used;
}

static bool may_take(const struct quota *quota, size_t size)
{
	return list_empty(&quota->waiters) && !quota->budget->exhausted &&
	       within_share(quota, size) && within_budget(quota->budget, size);
}

static struct buf *charge(struct quota *quota, struct buf *buf)
{
	if (buf) {
		buf->quota = quota;
		quota->used += buf->size;
		quota->pipes += !buf->data;
		quota->budget->used += buf->size;
	}
	return buf;
}

static void refund(struct quota *quota, size_t size)
{
	struct budget *budget = quota->budget;

	quota->used -= size;
	budget->used -= size;
	if (!list_empty(&budget->waiting))
		loop_defer(budget->loop, &budget->serve);
	if (quota->closed && !quota->used)
		free(quota);
}

void quota_disown(struct buf *buf)
{
	struct quota *quota = buf ? buf->quota : NULL;

	if (!quota)
		return;
	buf->quota = NULL;
	quota->pipes -= !buf->data;
	refund(quota, buf->size);
}

struct quota_claim quota_keep_claim(struct buf *buf)
{
	struct quota_claim claim = { buf->quota, buf->size };

	buf->quota = NULL;
	return claim;
}

void quota_settle_claim(struct quota_claim *claim, struct buf *buf)
{
	if (!claim->quota)
		return;
	charge(claim->quota, buf);
	refund(claim->quota, claim->size);
	claim->quota = NULL;
}

struct buf *quota_try(struct quota *quota, size_t size)
{
	struct loop *loop = quota->budget->loop;

	if (size <= QUOTA_FREE_SIZE)
		return buf_alloc(loop, size);
	if (size > BUF_MAX_SIZE || !may_take(quota, buf_rounded_size(size)))
		return NULL;
	return charge(quota, buf_alloc(loop, size));
}

struct buf *quota_try_pages(struct quota *quota, size_t size)
{
	if (!size || size > MIB || quota->pipes >= POOL_MAX_PIPES / 2 || !may_take(quota, size))
		return NULL;
	return charge(quota, buf_alloc_pages(quota->budget->loop, size));
}

void quota_wait(struct quota *quota, size_t size, struct buf_waiter *waiter)
{
	struct budget *budget = quota->budget;

	waiter->size = (uint32_t)MIN(size, BUF_MAX_SIZE + 1);
	list_append(&quota->waiters, &waiter->task.link);
	if (list_empty(&quota->link))
		list_append(&budget->waiting, &quota->link);
	budget->loop->stats.buffer_waits++;
	loop_defer(budget->loop, &budget->serve);
}

/* The first quota whose first waiter can be answered. */
static struct quota *next_to_serve(struct budget *budget)
{
	budget->exhausted = false;
	list_for_each(quota, &budget->waiting, struct quota, link) {
		size_t size = list_first(&quota->waiters, struct buf_waiter, task.link)->size;

		if (size > BUF_MAX_SIZE)
			return quota;
		size = buf_rounded_size(size);
		if (!within_share(quota, size))
			continue;
		budget->exhausted = !within_budget(budget, size);
		return budget->exhausted ? NULL : quota;
	}
	return NULL;
}

static void serve(struct task *task)
{
	struct budget *budget = container_of(task, struct budget, serve);
	struct quota *quota;

	while ((quota = next_to_serve(budget))) {
		struct buf_waiter *waiter = list_pop(&quota->waiters, struct buf_waiter, task.link);

		list_remove(&quota->link);
		if (!list_empty(&quota->waiters))
			list_append(&budget->waiting, &quota->link);
		waiter->granted(waiter, charge(quota, buf_alloc(budget->loop, waiter->size)));
	}
}

void budget_init(struct budget *budget, struct loop *loop, size_t limit)
{
	budget->loop = loop;
	budget->limit = limit;
	list_init(&budget->waiting);
	task_init(&budget->serve, serve);
}
