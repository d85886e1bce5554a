/* NLM calls on one file, for the suites. Most take an owner's number and a range. */
#pragma once

#include "tests/locks/peers.h"

#include <fcntl.h>

#define CLIENT_STATE 3

extern struct fs_handle file;
extern int local; /* the same file, as a program on the server has it */

void set_up(void);
void tear_down(void);

/* For an exclusive lock that does not block. */
struct nlm4_lockargs lock_args(int owner, uint64_t offset, uint64_t length);
/* Any procedure, with those of @args that it has. */
void nlm_send(struct rpc_client *client, struct rig_call *call, enum nlm4_procedure procedure,
	      const struct nlm4_lockargs *args);
enum nlm4_status nlm_receive(struct rig_call *call);
enum nlm4_status nlm(enum nlm4_procedure procedure, struct nlm4_lockargs args);
/* What the latest TEST that was denied found. */
extern struct nlm4_holder found;

enum nlm4_status lock(int owner, uint64_t offset, uint64_t length);
enum nlm4_status share(int owner, uint64_t offset, uint64_t length);
enum nlm4_status block(int owner, uint64_t offset, uint64_t length);
enum nlm4_status reclaim(int owner, uint64_t offset, uint64_t length);
enum nlm4_status cancel(int owner, uint64_t offset, uint64_t length);
enum nlm4_status unlock(int owner, uint64_t offset, uint64_t length);

bool lock_locally(short type, off_t offset, off_t length);
/* How a local program finds one byte: F_RDLCK, F_WRLCK or F_UNLCK. */
short lock_at(off_t offset);
