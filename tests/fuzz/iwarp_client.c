/* MPA, DDP and RDMAP from a server, and the requester's handling of the replies within. */
#include "tests/fuzz/wire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	wire_play_to_client(XPRT_RDMA, data, size);
	return 0;
}
