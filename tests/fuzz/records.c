/* Record marking and RPC headers, at both ends of a TCP connection. */
#include "tests/fuzz/wire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	wire_play_to_server(XPRT_TCP, data, size);
	wire_play_to_client(XPRT_TCP, data, size);
	return 0;
}
