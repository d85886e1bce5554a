/* A REMOVE that is sent again, through the transports and the file server. */
#include "rpc/protocols/nfs3.h"
#include "tests/locks/rig.h"

#include <unistd.h>

struct removal {
	struct rig_call call;
	struct rpc_client *client;
	alignas(uint32_t) uint8_t bytes[512];
};

/* Each on a connection of its own, so from a new port, and with a chunk of its own on RDMA. */
static void send_remove(struct removal *removal, enum xprt_kind kind, uint32_t xid)
{
	struct diropargs3 args = { { rig.root.data, rig.root.len },
				   { (const uint8_t *)"file", 4 } };
	struct rpc_call *rpc = &removal->call.rpc;
	struct message *message = &rpc->transport.message;
	struct rpc_stream stream;

	rig_call_init(&removal->call, NFS3_PROGRAM, NFS3_VERSION, NFSPROC3_REMOVE);
	rpc->header.xid = xid;
	rpc->transport.reply_max = 64 * KIB;

	uint8_t *end = rpc_put_call(removal->bytes, &rpc->header);

	rpc_stream_encode(&stream, &(struct span){ .data = end, .len = 256 }, message);
	REQUIRE(xdr_diropargs3(&stream.xdr, &args));
	rpc_stream_finish(&stream);
	message->spans[0].len += end - removal->bytes;
	message->spans[0].data = removal->bytes;
	removal->client = rig_connect(RIG_SERVER, kind);
	rpc_client_submit(removal->client, rpc);
}

static nfsstat3 finish_remove(struct removal *removal)
{
	struct wccstat3 result;

	rig_receive(&removal->call, XDR_PROC(xdr_wccstat3), &result);
	rpc_call_release(&removal->call.rpc);
	rpc_client_destroy(removal->client);
	return result.status;
}

static bool exists(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_nlink;
}

static void a_lost_reply_is_given_again(void)
{
	struct fs_handle handle;
	struct removal removal;

	rig_start();
	for (enum xprt_kind kind = XPRT_TCP; kind <= XPRT_RDMA; kind++) {
		int fd = rig_create("file", &handle);

		send_remove(&removal, kind, 100 + kind);
		RIG_WAIT(!exists(fd));
		rpc_client_destroy(removal.client);
		RIG_WAIT(removal.call.done);
		rpc_call_release(&removal.call.rpc);
		close(fd);

		send_remove(&removal, kind, 100 + kind);
		CU_ASSERT_EQUAL(finish_remove(&removal), NFS3_OK);
		send_remove(&removal, kind, 200 + kind);
		CU_ASSERT_EQUAL(finish_remove(&removal), NFS3ERR_NOENT);

		/* Nor does it run again on a new file of that name. */
		fd = rig_create("file", &handle);
		send_remove(&removal, kind, 100 + kind);
		CU_ASSERT_EQUAL(finish_remove(&removal), NFS3_OK);
		CU_ASSERT(exists(fd));
		close(fd);
	}
	rig_stop();
}

static void copies_that_race_on_both_loops_all_get_one_result(void)
{
	static struct removal removals[6];
	struct fs_handle handle;

	rig_start();
	for (uint32_t xid = 1; xid <= 20; xid++) {
		close(rig_create("file", &handle));
		for (size_t i = 0; i < ARRAY_SIZE(removals); i++)
			send_remove(&removals[i], xid % 2 ? XPRT_TCP : XPRT_RDMA, xid);
		for (size_t i = 0; i < ARRAY_SIZE(removals); i++)
			CU_ASSERT_EQUAL(finish_remove(&removals[i]), NFS3_OK);
	}
	rig_stop();
}

CU_TestInfo cases[] = {
	CASE(a_lost_reply_is_given_again),
	CASE(copies_that_race_on_both_loops_all_get_one_result),
	CU_TEST_INFO_NULL,
};
