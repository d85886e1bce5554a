#include "tests/fuzz/files.h"

#include "tests/locks/peers.h"

#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

struct fs_handle known[KNOWN_FILES];

/* The rig's checks and skips, outside CUnit. */
CU_BOOL CU_assertImplementation(CU_BOOL value, unsigned int line, const char *condition,
				const char *file, const char *function UNUSED, CU_BOOL fatal UNUSED)
{
	if (!value)
		fprintf(stderr, "%s:%u: %s\n", file, line, condition);
	CHECK(value);
	return value;
}

void suite_skip(const char *why)
{
	fprintf(stderr, "SKIP: %s\n", why);
	_exit(77);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *walk)
{
	if (walk->level)
		remove(path);
	return 0;
}

void files_prepare(bool afresh)
{
	if (!rig.loop) {
		rig_start();
		peers_start();
	} else if (!afresh) {
		return;
	}
	CHECK(chmod(rig.export, 0777) == 0);
	nftw(rig.export, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	int root = open(rig.export, O_PATH);

	mkdirat(root, "dir", 0777);
	symlinkat("dir/../file", root, "link");
	close(root);
	known[KNOWN_ROOT] = rig.root;
	close(rig_create("file", &known[KNOWN_FILE]));
	rig_look_up("dir", &known[KNOWN_DIR]);
	rig_look_up("link", &known[KNOWN_LINK]);
}

static bool_t encode_raw(XDR *xdr, rpc_bytes *bytes)
{
	return XDR_PUTBYTES(xdr, (const char *)bytes->data, bytes->len);
}

void files_call(struct rig_call *call, const uint8_t *args, size_t len)
{
	call->rpc.transport.reply_max = MESSAGE_MAX_SIZE;
	CHECK(!rpc_client_call(rig.client, &call->rpc, XDR_PROC(encode_raw),
			       &(rpc_bytes){ args, len }, len));
	RIG_WAIT(call->done);
	CHECK(!call->rpc.error && call->rpc.reply.status != RPC_SYSTEMERROR);
}
