/* Our RPC headers against libtirpc's own coding of them, and URLs. */
#include "rpc/header.h"
#include "rpc/url.h"
#include "tests/suite.h"

#include <stdio.h>

static struct span encode_with_libtirpc(struct rpc_msg *message, char *room, size_t size)
{
	XDR xdr;

	xdrmem_create(&xdr, room, size, XDR_ENCODE);
	REQUIRE(message->rm_direction == CALL ? xdr_callmsg(&xdr, message)
					      : xdr_replymsg(&xdr, message));
	return (struct span){ .data = (uint8_t *)room, .len = xdr_getpos(&xdr) };
}

static void parses_calls_and_no_prefix_of_them(void)
{
	for (int round = 0; round < 1000; round++) {
		alignas(uint32_t) char room[1024];
		char name[256] = "";
		gid_t groups[RPC_MAX_GROUPS];
		uint32_t count = suite_random() % (RPC_MAX_GROUPS + 1);
		uid_t uid = suite_random();
		struct rpc_call_header got;

		memset(name, 'n', suite_random() % sizeof(name));
		suite_random_bytes(groups, sizeof(groups));

		AUTH *auth = authunix_create(name, uid, uid + 1, (int)count, groups);
		struct rpc_msg call = { .rm_xid = round,
					.rm_direction = CALL,
					.rm_call = { 2, 100003, 3, 6, auth->ah_cred,
						     auth->ah_verf } };
		struct span wire = encode_with_libtirpc(&call, room, sizeof(room));

		REQUIRE(rpc_parse_call(&wire, &got) == RPC_SUCCESS && got.size == wire.len);
		CU_ASSERT(got.program == 100003 && got.version == 3 && got.procedure == 6);
		CU_ASSERT(got.cred.uid == uid && got.cred.gid == uid + 1 &&
			  got.cred.group_count == count);
		CU_ASSERT(!memcmp(got.cred.groups, groups, count * sizeof(gid_t)));
		wire.len = suite_random() % wire.len;
		CU_ASSERT_NOT_EQUAL(rpc_parse_call(&wire, &got), RPC_SUCCESS);
		auth_destroy(auth);
	}
}

static void codes_each_reply_as_libtirpc_does(void)
{
	for (int kind = SUCCESS; kind <= SYSTEM_ERR + 2; kind++) {
		alignas(uint32_t) char room[64];
		uint8_t ours[64];
		struct rpc_msg reply = { .rm_xid = 5, .rm_direction = REPLY };
		struct rpc_reply_header got;
		struct rpc_err theirs;

		if (kind <= SYSTEM_ERR) {
			reply.acpted_rply =
				(struct accepted_reply){ .ar_stat = kind, .ar_vers = { 3, 4 } };
			if (kind == SUCCESS)
				reply.acpted_rply.ar_results.proc = XDR_PROC(xdr_void);
		} else {
			reply.rm_reply.rp_stat = MSG_DENIED;
			reply.rjcted_rply = (struct rejected_reply){ kind - SYSTEM_ERR - 1,
								     .rj_vers = { 2, 2 } };
		}

		struct span wire = encode_with_libtirpc(&reply, room, sizeof(room));

		_seterr_reply(&reply, &theirs);
		rpc_parse_reply(&wire, &got);
		CU_ASSERT(got.status == theirs.re_status && got.size == wire.len);
		CU_ASSERT(rpc_put_reply(ours, 5, &got) == ours + wire.len &&
			  !memcmp(ours, room, wire.len));
		while (wire.len--) {
			rpc_parse_reply(&wire, &got);
			CU_ASSERT_EQUAL(got.status, RPC_CANTDECODERES);
		}
	}
}

static void parses_urls(void)
{
	static const char *const bad[] = { "",		"nfs://h",	 "rdma:/h",   "rdma://",
					   "rdma://:1", "tcp://h:65536", "tcp://h:x", "tcp://::1",
					   "tcp://u@h", "tcp://h/a%00b", "tcp://a b" };
	static struct rpc_url url;

	CU_ASSERT(!rpc_url_parse("RDMA://host", &url) && url.kind == XPRT_RDMA &&
		  url.port == 20049);
	CU_ASSERT(!strcmp(url.host, "host") && !*url.path);
	CU_ASSERT(!rpc_url_parse("tcp://[::1]:7/a b#?+%25", &url) && url.kind == XPRT_TCP &&
		  url.port == 7);
	CU_ASSERT(!strcmp(url.host, "::1") && !strcmp(url.path, "/a b#?+%"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CU_ASSERT_PTR_NOT_NULL(rpc_url_parse(bad[i], &url));
}

static void keeps_any_path_through_percent_coding(void)
{
	static struct rpc_url url;
	static char text[4 * PATH_MAX];
	static char path[PATH_MAX + 64];

	for (int round = 0; round < 200; round++) {
		size_t len = round % 2 ? suite_random() % 64 : PATH_MAX - 32 + suite_random() % 64;
		char *p = stpcpy(text, "tcp://h/");

		for (size_t i = 0; i < len; i++) {
			path[i] = (char)(1 + suite_random() % 255);
			p += sprintf(p, "%%%02x", (uint8_t)path[i]);
		}
		path[len] = '\0';
		if (len + 1 < PATH_MAX)
			CU_ASSERT(!rpc_url_parse(text, &url) && !strcmp(url.path + 1, path))
		else
			CU_ASSERT_PTR_NOT_NULL(rpc_url_parse(text, &url))
	}
}

CU_TestInfo cases[] = {
	CASE(parses_calls_and_no_prefix_of_them),
	CASE(codes_each_reply_as_libtirpc_does),
	CASE(parses_urls),
	CASE(keeps_any_path_through_percent_coding),
	CU_TEST_INFO_NULL,
};
