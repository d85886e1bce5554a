#include "tests/xprt/raw_socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

int raw_socket_open(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	int on = 1;

	fixture.accepted = NULL;
	REQUIRE(fd >= 0 && !connect(fd, &fixture.address.any, address_size(&fixture.address)));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	RUN_UNTIL(fixture.accepted);
	return fd;
}

static bool transfer(int fd, uint8_t *data, size_t len, bool sending)
{
	for (uint64_t deadline = clock_now() + PATIENCE; len;) {
		ssize_t done = sending ? send(fd, data, len, MSG_DONTWAIT)
				       : recv(fd, data, len, MSG_DONTWAIT);

		if (!done || (done < 0 && errno != EAGAIN))
			return false;
		REQUIRE(clock_now() < deadline);
		loop_run_once(fixture.loop, done < 0);
		data += MAX(done, 0);
		len -= (size_t)MAX(done, 0);
	}
	return true;
}

bool raw_socket_send(int fd, const void *data, size_t len)
{
	return transfer(fd, (uint8_t *)data, len, true);
}

bool raw_socket_receive(int fd, void *data, size_t len)
{
	return transfer(fd, data, len, false);
}

int raw_socket_await_cut(int fd)
{
	RUN_UNTIL(!fixture.accepted);
	close(fd);
	return fixture.server_error;
}
