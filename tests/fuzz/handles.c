/*
 * File handles: no change to a real one may be served. An input is a byte that picks the handle, a
 * byte that is added to its length, and bytes to mix into it.
 */
#include "rpc/protocols/nfs3.h"
#include "tests/fuzz/files.h"

static bool is_known(const uint8_t *bytes, size_t len)
{
	for (int i = 0; i < KNOWN_FILES; i++)
		if (known[i].len == len && memcmp(known[i].data, bytes, len) == 0)
			return true;
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t args[4 + UINT8_MAX + 1] = { 0 };
	uint8_t *bytes = args + 4;
	struct rig_call call;
	uint32_t status;

	if (size < 2)
		return 0;
	files_prepare(false);

	const struct fs_handle *handle = &known[data[0] % KNOWN_FILES];
	uint8_t len = handle->len + data[1];

	store_be32(args, len);
	memcpy(bytes, handle->data, handle->len);
	for (size_t i = 0; i < MIN(size - 2, len); i++)
		bytes[i] ^= data[2 + i];
	rig_call_init(&call, NFS3_PROGRAM, NFS3_VERSION, NFSPROC3_GETATTR);
	files_call(&call, args, 4 + len + pad4(len));

	bool served =
		rpc_call_decode(&call.rpc, XDR_PROC(xdr_uint32_t), &status) && status == NFS3_OK;

	CHECK(served == is_known(bytes, len));
	rpc_call_release(&call.rpc);
	return 0;
}
