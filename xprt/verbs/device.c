/* A loop's views of a device: its limits, and one protection domain for each. */
#include "xprt/engine/device.h"
#include "xprt/verbs/verbs.h"

#include <stdio.h>
#include <string.h>

/*
 * rxe flags an invalidation with the kernel's bit, which to libibverbs means a good checksum.
 * Missing it would be grave: invalidating a window for the second time crashes Linux 6.12.
 */
#define RXE_VENDOR_ID 0xffffff
#define RXE_WC_WITH_INV IBV_WC_IP_CSUM_OK
/* The connection manager has one byte for a depth, and 255 means "the device's". */
#define MAX_READ_DEPTH 254

/* bnxt_re claims memory windows, but only its kernel driver can make one. */
static bool has_windows(struct ibv_pd *pd, const struct ibv_device_attr *limits)
{
	if (!(limits->device_cap_flags &
	      (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)))
		return false;

	struct ibv_mw *trial = ibv_alloc_mw(pd, IBV_MW_TYPE_2);

	return trial && !ibv_dealloc_mw(trial);
}

static int query_limits(struct verbs_device *device, struct ibv_context *context)
{
	struct ibv_device_attr limits;
	struct device *base = &device->base;
	int error = ibv_query_device(context, &limits);

	if (error)
		return verbs_error(error);
	snprintf(base->name, sizeof(base->name), "%s", ibv_get_device_name(context->device));
	base->max_cq_entries = limits.max_cqe;
	base->max_queue_depth = limits.max_qp_wr;
	base->max_send_spans = MIN(limits.max_sge, WR_MAX_SPANS);
	base->max_reads_out = MIN(limits.max_qp_init_rd_atom, MAX_READ_DEPTH);
	base->max_reads_in = MIN(limits.max_qp_rd_atom, MAX_READ_DEPTH);
	base->invalidatable = has_windows(device->pd, &limits);
	device->iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP;
	device->siw = limits.vendor_id == SIW_VENDOR_ID;
	device->invalidated_flags =
		IBV_WC_WITH_INV | (limits.vendor_id == RXE_VENDOR_ID ? RXE_WC_WITH_INV : 0);
	return 0;
}

static int set_up(struct verbs_device *device, struct loop *loop, struct ibv_context *context)
{
	device->pd = ibv_alloc_pd(context);
	if (!device->pd)
		return verbs_error(errno);

	int error = query_limits(device, context);

	return error ? error : verbs_open_completions(device, loop);
}

/*
 * A window's key is good on one queue pair, but a registration's is good throughout its domain.
 * So without windows each server gets a domain of its own. So does each client host on siw, where
 * a peer's Send can invalidate any registration, even one for local access only.
 */
static union address tenant_of(const struct verbs_device *device, const struct qp *qp)
{
	union address tenant = qp->peer;

	if (qp->passive ? !device->siw : device->base.invalidatable)
		tenant.any.sa_family = AF_UNSPEC;
	else if (qp->passive)
		address_set_port(&tenant, 0);
	return tenant;
}

/* An address does not tell servers apart: one that has given up its port may still be connected. */
static bool stays_alone(const struct verbs_device *device, const struct qp *qp)
{
	return !qp->passive && !device->base.invalidatable && !qp->one_server;
}

static bool admits(const struct verbs_device *device, const struct qp *qp)
{
	union address tenant = tenant_of(device, qp);

	if (device->exclusive || stays_alone(device, qp))
		return false;
	if (tenant.any.sa_family == AF_UNSPEC)
		return device->tenant.any.sa_family == AF_UNSPEC;
	return address_same_host(&tenant, &device->tenant) &&
	       address_port(&tenant) == address_port(&device->tenant);
}

static struct verbs_device *find(const struct qp *qp, const struct adapter *adapter)
{
	list_for_each(base, &qp->loop->devices, struct device, link) {
		struct verbs_device *device = verbs_device_of(base);

		if (base->provider == qp->provider && device->adapter == adapter &&
		    admits(device, qp))
			return device;
	}
	return NULL;
}

/* Takes the reference to @adapter. */
static int create(const struct qp *qp, struct adapter *adapter, struct ibv_context *context,
		  struct verbs_device **result)
{
	struct verbs_device *device = calloc(1, sizeof(*device));

	if (!device) {
		adapter_put(adapter);
		return -ENOMEM;
	}
	device->base.provider = qp->provider;
	device->adapter = adapter;
	list_init(&device->idle_windows);

	int error = set_up(device, qp->loop, context);

	if (error) {
		verbs_close_device(&device->base);
		return error;
	}
	device->tenant = tenant_of(device, qp);
	device->exclusive = stays_alone(device, qp);
	device_add(qp->loop, &device->base);
	*result = device;
	return 0;
}

int verbs_hold_device(const struct qp *qp, struct ibv_context *context,
		      struct verbs_device **device)
{
	struct adapter *adapter = adapter_get(context);
	int error = 0;

	if (!adapter)
		return -ENODEV;
	*device = find(qp, adapter);
	if (*device)
		adapter_put(adapter);
	else
		error = create(qp, adapter, context, device);
	if (!error)
		device_hold(&(*device)->base);
	return error;
}

void verbs_close_device(struct device *base)
{
	struct verbs_device *device = verbs_device_of(base);

	verbs_free_idle_windows(device);
	verbs_close_completions(device);
	if (device->pd)
		ibv_dealloc_pd(device->pd);
	adapter_put(device->adapter);
	free(device);
}
