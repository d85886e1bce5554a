/* MPA, DDP and RDMAP from a client, and the responder's handling of the chunks within. */
#include "tests/fuzz/wire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	wire_play_to_server(XPRT_RDMA, data, size);
	return 0;
}
