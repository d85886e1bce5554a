/* A context that serves and one that calls, which the test's thread runs by turns. */
#pragma once

#include "tests/library/common.h"

#define PROGRAM 0x20049102
#define CALLBACK_PROGRAM 0x20049103
#define VERSION 3

enum procedure {
	ECHO = 1,   /* struct pair, direct */
	ECHO_WHOLE, /* struct blob, not direct */
	HOLD,	    /* goes to rig.held */
	HOLD_ONCE   /* the same, and is not idempotent */
};

struct blob {
	char *data;
	u_int len;
};

struct pair {
	struct blob first;
	u_int between;
	struct blob second;
};

bool_t xdr_direct_blob(XDR *xdr, struct blob *blob);
bool_t xdr_whole_blob(XDR *xdr, struct blob *blob);
bool_t xdr_pair(XDR *xdr, struct pair *pair);

#define HELD_RESULTS_MAX 100000

extern struct rig {
	struct rpcrdma *serving; /* either may be NULL */
	struct rpcrdma *calling;
	uint16_t port;
	struct rpcrdma_client *client;
	struct rpcrdma_request *held[8];
	unsigned int held_count;
	unsigned int done;
} rig;

void rig_start(const char *scheme);
/* Makes rig.serving, which listens on rig.port. */
void rig_serve(const char *scheme);
void rig_stop(void);

/* One pass of each context. Ends the case once it has waited too long. */
void rig_step(void);

#define RUN_UNTIL(condition)                                                                       \
	while (!(condition))                                                                       \
	rig_step()

/* A handler that puts its request in rig.held. */
rpcrdma_request_fn hold;
/* A done() that counts in rig.done, and stores the status where @arg points if that is not NULL. */
rpcrdma_call_fn note_done;

struct rpcrdma_call *new_call(struct rpcrdma_client *client, rpcproc_t procedure,
			      size_t results_max);
void run_call(struct rpcrdma_call *call, xdrproc_t encode, void *args);
/* Starts @call with no arguments, and waits until the server holds it. */
struct rpcrdma_request *start_held(struct rpcrdma_call *call, enum clnt_stat *status);
