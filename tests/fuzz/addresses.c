/* URLs, and rpcbind's universal addresses. */
#include "rpc/bind/universal.h"
#include "rpc/url.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct rpc_url url;
	union address address;
	union address again;

	if (size && data[size - 1] == '\n')
		size--;

	char *text = strndup((const char *)data, size);

	if (!rpc_url_parse(text, &url))
		CHECK(url.host[0] && (!url.path[0] || url.path[0] == '/'));
	if (universal_parse(data, size, &address)) {
		struct universal_address formatted = universal_format(&address);

		CHECK(universal_parse(formatted.text, strlen(formatted.text), &again));
		CHECK(address_same_host(&address, &again) &&
		      address_port(&address) == address_port(&again));
	}
	free(text);
	return 0;
}
