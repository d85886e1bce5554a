#include "tests/requester/relay.h"

#include "tests/suite.h"
#include "xprt/base/macros.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

void relay_open(struct relay *relay, const union address *server)
{
	socklen_t size = address_size(server);

	*relay = (struct relay){
		.address = *server,
		.cut_after = RELAY_NO_CUT,
		.server = *server,
		.listener = socket(server->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0),
		.ends = { -1, -1 },
	};
	address_set_port(&relay->address, 0);
	REQUIRE(!bind(relay->listener, &relay->address.any, size) && !listen(relay->listener, 8));
	REQUIRE(!getsockname(relay->listener, &relay->address.any, &size));
}

void relay_cut(struct relay *relay)
{
	struct linger linger = { .l_onoff = relay->reset };

	for (size_t i = 0; i < ARRAY_SIZE(relay->ends) && relay->ends[i] >= 0; i++) {
		setsockopt(relay->ends[i], SOL_SOCKET, SO_LINGER, &linger, sizeof(linger));
		close(relay->ends[i]);
		relay->ends[i] = -1;
	}
}

void relay_close(struct relay *relay)
{
	relay_cut(relay);
	close(relay->listener);
}

static bool take_connection(struct relay *relay)
{
	relay->ends[0] = accept(relay->listener, NULL, NULL);
	if (relay->ends[0] < 0)
		return false;
	relay->connections++;
	relay->ends[1] = socket(relay->server.any.sa_family, SOCK_STREAM, 0);
	for (size_t i = 0; i < ARRAY_SIZE(relay->ends); i++)
		setsockopt(relay->ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (relay->refusing ||
	    connect(relay->ends[1], &relay->server.any, address_size(&relay->server)))
		relay_cut(relay);
	return true;
}

/* Bytes are taken from one end only when the other has them, so the relay holds none. */
static bool pass_on(struct relay *relay, int from, int to)
{
	static char bytes[256 * KIB];
	size_t most = MIN(sizeof(bytes), relay->cut_after - relay->passed);
	ssize_t len = recv(from, bytes, most, MSG_PEEK | MSG_DONTWAIT);

	if (len > 0)
		len = send(to, bytes, len, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (len < 0 && errno == EAGAIN)
		return false;
	if (len > 0)
		relay->passed += recv(from, bytes, len, MSG_DONTWAIT);
	else
		relay_cut(relay);
	return true;
}

bool relay_step(struct relay *relay)
{
	bool busy = relay->ends[0] < 0 && take_connection(relay);

	for (int side = 0; side < 2 && relay->ends[0] >= 0; side++) {
		if (relay->passed < relay->cut_after)
			busy |= pass_on(relay, relay->ends[side], relay->ends[!side]);
		if (relay->passed >= relay->cut_after) {
			relay->cut_after = RELAY_NO_CUT;
			relay_cut(relay);
		}
	}
	return busy;
}
