#pragma once

#include <stdint.h>

/* One loop's counters, as X(name, meaning). Only that loop writes them. */
#define LOOP_COUNTERS(X)                                                                           \
	X(wakeups, "Times an event thread slept and was woken")                                    \
	X(cq_polls, "Completion queue polls")                                                      \
	X(cq_armings, "Completion queue armings")                                                  \
	X(cq_budgets_spent, "Completion queue runs that spent their budget")                       \
	X(completions, "Completions handled")                                                      \
	X(doorbells, "Chains posted to a send or receive queue")                                   \
	X(registrations, "Memory registration system calls")                                       \
	X(allocations, "Buffer slabs allocated")                                                   \
	X(buffer_waits, "Times a call waited for a bulk buffer")                                   \
	X(send_queue_waits, "Times work waited for room in a send queue")                          \
	X(copied_bytes, "Bytes that the transport copied in memory")                               \
	X(received_bytes, "Bytes of RPC messages received")                                        \
	X(sent_bytes, "Bytes of RPC messages sent")                                                \
	X(read_chunks, "Read chunks moved")                                                        \
	X(write_chunks, "Write chunks moved")                                                      \
	X(long_calls, "Calls moved in a position-zero Read chunk")                                 \
	X(long_replies, "Replies moved in a Reply chunk")                                          \
	X(transport_errors, "RDMA_ERROR messages sent or received")                                \
	X(reconnects, "Attempts to connect again to a server")

/* Its levels, which return to zero when the loop has no connection. */
#define LOOP_GAUGES(X)                                                                             \
	X(connections, "Open connections")                                                         \
	X(work_pending, "Jobs queued for or running on workers")                                   \
	X(cq_entries_reserved, "Completion queue entries reserved")                                \
	X(regions, "Memory regions and windows that are registered")                               \
	X(buffer_bytes, "Bytes of buffers in use")

struct loop_stats {
#define LOOP_STAT_FIELD(name, meaning) uint64_t name;
	LOOP_COUNTERS(LOOP_STAT_FIELD)
	LOOP_GAUGES(LOOP_STAT_FIELD)
#undef LOOP_STAT_FIELD
};
