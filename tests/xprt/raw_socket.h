/* A plain socket to the fixture's server. These run the fixture's loop while they wait. */
#pragma once

#include "tests/xprt/fixture.h"

int raw_socket_open(void);
/* Both return false if the connection ends first. */
bool raw_socket_send(int fd, const void *data, size_t len);
bool raw_socket_receive(int fd, void *data, size_t len);
/* Waits for the server to close its latest connection, closes @fd, and returns the error. */
int raw_socket_await_cut(int fd);
