/* Plays an input to one of our connections, over loopback, as all that its peer has to say. */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "xprt/xprt.h"

/* The first byte of an input gives the size of the pieces in which the rest arrives; 0 for one. */

/* To a server whose every procedure returns its arguments, the first opaque as a direct item. */
void wire_play_to_server(enum xprt_kind kind, const uint8_t *data, size_t size);
/* To a client that has made a call with XID 1, and with a chunk of each kind. */
void wire_play_to_client(enum xprt_kind kind, const uint8_t *data, size_t size);
