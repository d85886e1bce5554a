/* How connections wait, end and hold each other back. */
#include "tests/gateway/rig.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define FLOOD 120

static struct draft call;
static struct draft reply;

static void start_waiting_call(struct exchange *exchange, uint32_t xid)
{
	start_call(&call, xid, PRIVATE, 1, 1, PLAIN);
	start_reply(&reply, xid);
	rig_call(&rig.client, exchange, &call, 100, 0);
}

static void calls_wait_for_an_absent_upstream(void)
{
	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		struct exchange exchange;

		rig_start(!kind, kind);
		rig_upstream_listen(false);
		start_waiting_call(&exchange, 7);
		RIG_UNTIL(rig_logged("is unavailable"));
		rig_run_for(500 * MILLISECOND);
		CU_ASSERT_FALSE(exchange.done);

		rig_upstream_listen(true);
		rig_reply(rig_take(&rig.upstream), &reply);
		CU_ASSERT_EQUAL(rig_outcome(&exchange).status, RPC_SUCCESS);
		RIG_UNTIL(rig_logged("answers again"));
		CU_ASSERT_EQUAL(rig_logged(""), 2);
		CU_ASSERT_EQUAL(rig.upstream.received, 1);
		CU_ASSERT_EQUAL(rig.client.closures, 0);
		rig_stop();
	}
}

static void a_client_that_leaves_takes_its_waiting_calls(void)
{
	struct exchange exchange;

	rig_start(XPRT_RDMA, XPRT_TCP);
	rig_upstream_listen(false);
	start_waiting_call(&exchange, 7);
	RIG_UNTIL(rig_logged("is unavailable"));
	xprt_close(rig.client.xprt);
	RIG_UNTIL(exchange.done && !rig.client.xprt && !rig_stats().connections);

	rig_upstream_listen(true);
	rig_connect();
	rig_round_trip(8);
	CU_ASSERT_EQUAL(rig.upstream.received, 1);
	rig_stop();
}

/* The client behaves as Linux does, and the upstream hangs up on its call every time. */
static void a_lost_call_is_neither_failed_nor_repeated_and_makes_no_storm(void)
{
	const unsigned int rounds = 3;
	uint64_t start = clock_now();

	rig_start(XPRT_RDMA, XPRT_TCP);
	for (unsigned int i = 0; i < rounds; i++) {
		struct exchange exchange;

		start_waiting_call(&exchange, 7);
		xprt_drop(rig_take(&rig.upstream));
		xprt_close(rig.upstream.xprt);
		RIG_UNTIL(!rig.client.xprt);
		CU_ASSERT(exchange.done && exchange.status == -ECONNRESET);
		rig_connect();
	}
	CU_ASSERT(clock_now() - start >= rounds * SECOND * 9 / 10);
	CU_ASSERT_EQUAL(rig.upstream.connections, rounds);
	CU_ASSERT_EQUAL(rig.upstream.received, rounds);
	CU_ASSERT_EQUAL(rig_logged(""), 1);
	rig_stop();
}

static int tcp_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	REQUIRE(fd >= 0);
	return fd;
}

static void send_record(int fd, uint32_t xid)
{
	uint8_t mark[4];

	start_call(&call, xid, PRIVATE, 1, 1, PLAIN);
	store_be32(mark, 1U << 31 | call.len);
	REQUIRE(write(fd, mark, sizeof(mark)) == sizeof(mark));
	REQUIRE(write(fd, call.bytes, call.len) == call.len);
}

static void retransmissions_on_one_connection_cost_no_credits(void)
{
	const union address *gateway = &rig.listeners[XPRT_TCP];
	int fd = tcp_socket();

	rig_start(XPRT_TCP, XPRT_RDMA);
	rig_upstream_listen(false);
	REQUIRE(!connect(fd, &gateway->any, address_size(gateway)));
	for (int i = 0; i < 2 * XPRT_DEFAULT_CREDITS; i++)
		send_record(fd, 7);
	send_record(fd, 8);
	RIG_UNTIL(rig_stats().received_bytes >= (2 * XPRT_DEFAULT_CREDITS + 1) * call.len);

	rig_upstream_listen(true);
	for (uint32_t xid = 7; xid <= 8; xid++) {
		struct xprt_request *request = rig_take(&rig.upstream);

		CU_ASSERT_EQUAL(request->xid, xid);
		start_reply(&reply, xid);
		rig_reply(request, &reply);
	}
	close(fd);
	rig_stop();
}

/* Runs until nothing more has arrived at the gateway for a while. Returns what it then holds. */
static uint64_t settle(void)
{
	struct loop_stats stats = rig_stats();
	uint64_t before;

	do {
		before = stats.received_bytes;
		rig_run_for(300 * MILLISECOND);
		stats = rig_stats();
	} while (stats.received_bytes != before);
	return stats.buffer_bytes;
}

static void a_slow_upstream_holds_back_the_client(void)
{
	static struct exchange exchanges[FLOOD];
	static uint8_t headers[FLOOD][128];

	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		rig_start(kind, !kind);
		rig_round_trip(FLOOD);
		start_compound(&call, 0, 1, PLAIN);
		put_write(&call, MIB);

		for (uint32_t xid = 0; xid < FLOOD; xid++) {
			struct xprt_call *sent = &exchanges[xid].call;

			rig_prepare(&exchanges[xid], &call, 100, 0);
			sent->message.spans[0].data =
				memcpy(headers[xid], call.bytes, sent->message.spans[0].len);
			store_be32(headers[xid], xid);
			xprt_call(rig.client.xprt, sent);
		}
		RIG_UNTIL(rig_stats().buffer_waits);
		CU_ASSERT(settle() < QUOTA_MAX_BYTES + 8 * MIB);

		for (unsigned int i = 0; i < FLOOD; i++) {
			struct xprt_request *request = rig_take(&rig.upstream);

			CU_ASSERT_EQUAL(request->call.len, call.len);
			start_reply(&reply, request->xid);
			rig_reply(request, &reply);
		}
		for (unsigned int i = 0; i < FLOOD; i++)
			CU_ASSERT_EQUAL(rig_outcome(&exchanges[i]).status, RPC_SUCCESS);
		rig_stop();
	}
}

static void answer_all(unsigned int *answered)
{
	while (rig.upstream.taken < rig.upstream.received) {
		struct xprt_request *request = rig_take(&rig.upstream);

		store_be32(reply.bytes, request->xid);
		rig_reply(request, &reply);
		++*answered;
	}
}

static size_t drain(int fd)
{
	static uint8_t discard[MIB];
	size_t total = 0;
	ssize_t len;

	while ((len = recv(fd, discard, sizeof(discard), MSG_DONTWAIT)) > 0)
		total += len;
	return total;
}

static void a_slow_client_holds_back_the_upstream(void)
{
	const union address *gateway = &rig.listeners[XPRT_TCP];

	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		unsigned int answered = 0;
		uint64_t received = 0;
		int fd = tcp_socket();

		rig_start(XPRT_TCP, kind);
		REQUIRE(!connect(fd, &gateway->any, address_size(gateway)));
		start_reply(&reply, 0);
		put_opaque(&reply, MIB);
		for (uint32_t xid = 0; xid < FLOOD; xid++)
			send_record(fd, xid);
		RIG_UNTIL((answer_all(&answered), rig_stats().received_bytes > 16 * MIB));
		CU_ASSERT(settle() < QUOTA_MAX_BYTES + 8 * MIB);
		answer_all(&answered);
		CU_ASSERT(settle() < QUOTA_MAX_BYTES + 8 * MIB);

		RIG_UNTIL((answer_all(&answered), received += drain(fd)) ==
			  FLOOD * (reply.len + 4ULL));
		CU_ASSERT_EQUAL(answered, FLOOD);
		close(fd);
		rig_stop();
	}
}

static void the_proxy_header_names_the_client(void)
{
	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		uint8_t wanted[] = { 0x0d, 0x0a, 0x0d, 0x0a, 0x00, 0x0d, 0x0a, 0x51,
				     0x55, 0x49, 0x54, 0x0a, 0x21, 0x11, 0,    12,
				     127,  0,	 0,    1,    127,  0,	 0,    1,
				     0,	   0,	 0,    0,    0x80, 0,	 0,    40 };
		uint8_t got[sizeof(wanted)];
		union address address = { .v4 = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } } };
		socklen_t size = sizeof(address);
		struct pollfd listener = { tcp_socket(), POLLIN, 0 };
		struct exchange exchange;

		REQUIRE(!bind(listener.fd, &address.any, size) && !listen(listener.fd, 1));
		REQUIRE(!getsockname(listener.fd, &address.any, &size));
		rig_start(kind, XPRT_TCP);
		snprintf(rig.upstream_url, sizeof(rig.upstream_url), "tcp://%s",
			 address_format(&address).text);

		struct route_config route = rig_route(RIG_ADMIT);

		route.proxy_protocol = true;
		rig_serve(&route, 1);
		start_waiting_call(&exchange, 7);
		RIG_UNTIL(poll(&listener, 1, 0) == 1);

		int fd = accept(listener.fd, NULL, NULL);

		REQUIRE(recv(fd, got, sizeof(got), MSG_WAITALL) == sizeof(got));
		if (kind == XPRT_TCP)
			store_be16(wanted + 24, address_port(&rig.client.xprt->local));
		store_be16(wanted + 26, address_port(&rig.listeners[kind]));
		CU_ASSERT(!memcmp(got, wanted, sizeof(wanted)));
		rig_stop();
		close(fd);
		close(listener.fd);
	}
}

CU_TestInfo cases[] = {
	CASE(calls_wait_for_an_absent_upstream),
	CASE(a_client_that_leaves_takes_its_waiting_calls),
	CASE(a_lost_call_is_neither_failed_nor_repeated_and_makes_no_storm),
	CASE(retransmissions_on_one_connection_cost_no_credits),
	CASE(a_slow_upstream_holds_back_the_client),
	CASE(a_slow_client_holds_back_the_upstream),
	CASE(the_proxy_header_names_the_client),
	CU_TEST_INFO_NULL,
};
