/*
 * Preloaded, this makes siw or rxe look like an adapter that forgives less: another vendor's, with
 * one piece for each Send, two Reads in flight, short queues and nothing inline.
 */
#include <dlfcn.h>
#include <errno.h>
#include <rdma/rdma_cma.h>

#define MAX_DEPTH 96
#define MAX_READS 2

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	int error = REAL(ibv_query_device)(context, device_attr);

	device_attr->vendor_id = 1;
	device_attr->max_sge = 1;
	device_attr->max_qp_init_rd_atom = MAX_READS;
	device_attr->max_qp_wr = MAX_DEPTH;
	device_attr->max_cqe = 2 * MAX_DEPTH;
	return error;
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	const struct ibv_qp_cap *asked = &qp_init_attr->cap;

	if (asked->max_inline_data || asked->max_send_sge > 1 || asked->max_send_wr > MAX_DEPTH ||
	    asked->max_recv_wr > MAX_DEPTH || qp_init_attr->send_cq->cqe >= 4 * MAX_DEPTH) {
		errno = EINVAL;
		return -1;
	}
	return REAL(rdma_create_qp)(id, pd, qp_init_attr);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	if (conn_param->initiator_depth > MAX_READS) {
		errno = EINVAL;
		return -1;
	}
	return REAL(rdma_accept)(id, conn_param);
}
