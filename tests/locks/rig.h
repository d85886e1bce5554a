/*
 * A file server on two loops of this process, in namespaces of its own, and calls to it from the
 * main thread. The main thread's loop also runs the stand-ins of peers.h.
 */
#pragma once

#include "daemon/nfs/fs/fs.h"
#include "rpc/client.h"
#include "tests/suite.h"
#include "xprt/base/clock.h"

/* Calls to it come from 127.0.0.1, and so would its own if it did not choose their source. */
#define RIG_SERVER "127.0.0.3"

struct rig {
	struct loop *loop;
	char export[64];
	uint16_t ports[2]; /* by enum xprt_kind */
	uint64_t grace;
	bool privileged;     /* for rig_connect() */
	const char *clients; /* the export's rules */
	struct fs_handle root;
	struct rpc_client *client; /* on TCP */
};

extern struct rig rig;

/* With an empty export and state directory. */
void rig_start(void);
/* With the same ones, and the settings now in rig. */
void rig_restart(void);
/* Checks that no descriptor is left open. */
void rig_stop(void);
/* Takes up a new rig.clients. */
void rig_reload(void);

/* Runs the main thread's loop until @condition holds. */
#define RIG_WAIT(condition)                                                                        \
	for (uint64_t deadline = clock_now() + 60 * SECOND; !(condition); rig_run())               \
	REQUIRE(clock_now() < deadline)
void rig_run(void);

union address rig_address(const char *host, uint16_t port);
struct rpc_client *rig_connect(const char *host, enum xprt_kind kind);

struct rig_call {
	struct rpc_call rpc;
	bool done;
};

void rig_call_init(struct rig_call *call, uint32_t program, uint32_t version, uint32_t procedure);
void rig_send(struct rpc_client *client, struct rig_call *call, xdrproc_t encode, void *args);
/* Waits for the reply and decodes it. The caller releases the call. */
void rig_receive(struct rig_call *call, xdrproc_t decode, void *result);

void rig_look_up(const char *name, struct fs_handle *handle);
/* Creates a file in the export. Returns a descriptor for it, open for reading and writing. */
int rig_create(const char *name, struct fs_handle *handle);
/* How many descriptors of this process lead to a path that begins with @prefix. */
unsigned int rig_descriptors(const char *prefix);
