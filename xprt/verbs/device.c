/* A device as one loop uses it: its limits, completion queues and registrations. */
#include "xprt/engine/device.h"
#include "xprt/base/log.h"
#include "xprt/verbs/verbs.h"

#include <stdio.h>
#include <string.h>

/* siw is the one iWARP device that lets a Read land in memory with no remote access. */
#define SIW_VENDOR_ID 0x626d74
/*
 * rxe flags an invalidation with the kernel's bit, which to libibverbs means a good checksum.
 * Missing it would be grave: invalidating a window for the second time crashes Linux 6.12.
 */
#define RXE_VENDOR_ID 0xffffff
#define RXE_WC_WITH_INV IBV_WC_IP_CSUM_OK
/* The connection manager has one byte for a depth, and 255 means "the device's". */
#define MAX_READ_DEPTH 254

struct verbs_cq {
	struct ibv_cq *queue;
	/* Acknowledging takes a lock, and need only be done before the queue is destroyed. */
	unsigned int unacknowledged;
};

/* One event for each call: asking until there is none would cost a system call every time. */
static void on_completions_ready(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
	struct verbs_device *device = arg;
	struct ibv_cq *queue;
	void *context;

	if (ibv_get_cq_event(device->completions, &queue, &context)) {
		/* Unplugged. The descriptor stays ready until the connections have gone. */
		if (errno == EIO)
			event_del(&device->completions_ready);
		return;
	}

	struct cq *cq = context;
	struct verbs_cq *state = cq->state;

	state->unacknowledged++;
	cq_notify(cq);
}

static int query_limits(struct verbs_device *device, struct ibv_context *context)
{
	struct ibv_device_attr limits;
	struct device *base = &device->base;
	int error = ibv_query_device(context, &limits);

	if (error)
		return verbs_error(error);
	base->provider = &verbs_provider;
	snprintf(base->name, sizeof(base->name), "%s", ibv_get_device_name(context->device));
	base->max_cq_entries = limits.max_cqe;
	base->max_queue_depth = limits.max_qp_wr;
	base->max_send_spans = MIN(limits.max_sge, WR_MAX_SPANS);
	base->max_reads_out = MIN(limits.max_qp_init_rd_atom, MAX_READ_DEPTH);
	base->max_reads_in = MIN(limits.max_qp_rd_atom, MAX_READ_DEPTH);
	base->invalidatable = limits.device_cap_flags &
			      (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B);
	device->iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP;
	device->reads_need_sinks = device->iwarp && limits.vendor_id != SIW_VENDOR_ID;
	device->invalidated_flags =
		IBV_WC_WITH_INV | (limits.vendor_id == RXE_VENDOR_ID ? RXE_WC_WITH_INV : 0);
	return 0;
}

static int set_up(struct verbs_device *device, struct loop *loop, struct ibv_context *context)
{
	int error = query_limits(device, context);

	if (error)
		return error;
	device->pd = ibv_alloc_pd(context);
	if (!device->pd)
		return verbs_error(errno);
	device->completions = ibv_create_comp_channel(context);
	if (!device->completions || evutil_make_socket_nonblocking(device->completions->fd))
		return verbs_error(errno);
	event_assign(&device->completions_ready, loop->base, device->completions->fd,
		     EV_READ | EV_PERSIST, on_completions_ready, device);
	return event_add(&device->completions_ready, NULL) ? -ENOMEM : 0;
}

static struct verbs_device *find(struct loop *loop, const struct adapter *adapter)
{
	list_for_each(device, &loop->devices, struct device, link) {
		if (device->provider == &verbs_provider &&
		    verbs_device_of(device)->adapter == adapter)
			return verbs_device_of(device);
	}
	return NULL;
}

/* Takes the reference to @adapter. */
static int create(struct loop *loop, struct adapter *adapter, struct ibv_context *context,
		  struct verbs_device **result)
{
	struct verbs_device *device = calloc(1, sizeof(*device));

	if (!device) {
		adapter_put(adapter);
		return -ENOMEM;
	}
	device->adapter = adapter;
	list_init(&device->idle_windows);

	int error = set_up(device, loop, context);

	if (error) {
		verbs_close_device(&device->base);
		return error;
	}
	device_add(loop, &device->base);
	*result = device;
	return 0;
}

int verbs_hold_device(struct loop *loop, struct ibv_context *context, struct verbs_device **device)
{
	struct adapter *adapter = adapter_get(context);
	int error = 0;

	if (!adapter)
		return -ENODEV;
	*device = find(loop, adapter);
	if (*device)
		adapter_put(adapter);
	else
		error = create(loop, adapter, context, device);
	if (!error)
		device_hold(&(*device)->base);
	return error;
}

void verbs_close_device(struct device *base)
{
	struct verbs_device *device = verbs_device_of(base);

	verbs_free_idle_windows(device);
	if (event_initialized(&device->completions_ready))
		event_del(&device->completions_ready);
	if (device->completions)
		ibv_destroy_comp_channel(device->completions);
	if (device->pd)
		ibv_dealloc_pd(device->pd);
	adapter_put(device->adapter);
	free(device);
}

int verbs_create_cq(struct cq *cq)
{
	struct verbs_device *device = verbs_device_of(cq->device);
	struct ibv_context *context = device->pd->context;
	struct verbs_cq *state = calloc(1, sizeof(*state));
	/* Each loop takes its interrupts on a vector of its own, if there are enough. */
	int vector = cq->device->loop->index % MAX(context->num_comp_vectors, 1);

	if (!state)
		return -ENOMEM;
	state->queue = ibv_create_cq(context, cq->size, cq, device->completions, vector);
	if (!state->queue) {
		int error = verbs_error(errno);

		free(state);
		return error;
	}
	cq->state = state;
	return 0;
}

void verbs_destroy_cq(struct cq *cq)
{
	struct verbs_cq *state = cq->state;

	ibv_ack_cq_events(state->queue, state->unacknowledged);
	ibv_destroy_cq(state->queue);
	free(state);
}

struct ibv_cq *verbs_cq_of(const struct cq *cq)
{
	const struct verbs_cq *state = cq->state;

	return state->queue;
}

int verbs_arm_cq(struct cq *cq)
{
	return -abs(ibv_req_notify_cq(verbs_cq_of(cq), 0));
}

static struct ibv_mr *register_memory(struct verbs_device *device, void *memory, size_t size,
				      unsigned int access)
{
	struct ibv_mr *mr = ibv_reg_mr(device->pd, memory, size, access);

	if (!mr && errno == ENOMEM) {
		log_warning("%s: cannot pin %zu more bytes; raise the locked-memory limit "
			    "(ulimit -l, or LimitMEMLOCK= in the unit)",
			    device->base.name, size);
		errno = ENOMEM;
	}
	return mr;
}

int verbs_register_slab(struct device *base, const struct slab *slab, struct region **result)
{
	struct verbs_region *region = calloc(1, sizeof(*region));
	unsigned int access =
		IBV_ACCESS_LOCAL_WRITE | (base->invalidatable ? IBV_ACCESS_MW_BIND : 0);

	if (!region)
		return -ENOMEM;
	region->mr = register_memory(verbs_device_of(base), slab->memory, slab->size, access);
	if (!region->mr) {
		int error = verbs_error(errno);

		free(region);
		return error;
	}
	region->base.lkey = region->mr->lkey;
	*result = &region->base;
	return 0;
}

void verbs_deregister(struct region *base)
{
	struct verbs_region *region = container_of(base, struct verbs_region, base);

	ibv_dereg_mr(region->mr);
	free(region);
}

struct ibv_mr *verbs_register_span(struct verbs_device *device, const struct span *span,
				   unsigned int access)
{
	device->base.loop->stats.registrations++;
	return register_memory(device, span->data, span->len, access);
}
