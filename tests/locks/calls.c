#include "tests/locks/calls.h"

#include <unistd.h>

#define TEXT(text) ((rpc_bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

struct fs_handle file;
int local;
struct nlm4_holder found;

void set_up(void)
{
	rig_start();
	peers_start();
	local = rig_create("file", &file);
}

void tear_down(void)
{
	close(local);
	rig_stop();
}

struct nlm4_lockargs lock_args(int owner, uint64_t offset, uint64_t length)
{
	return (struct nlm4_lockargs){
		.cookie = TEXT("cookie"),
		.exclusive = true,
		.lock = { TEXT("client"),
			  { file.data, file.len },
			  TEXT("owner"),
			  owner,
			  offset,
			  length },
		.state = CLIENT_STATE,
	};
}

void nlm_send(struct rpc_client *client, struct rig_call *call, enum nlm4_procedure procedure,
	      const struct nlm4_lockargs *args)
{
	rig_call_init(call, NLM_PROGRAM, NLM_VERSION, procedure);
	if (procedure == NLM4_TEST || procedure == NLM4_TEST_MSG)
		rig_send(client, call, XDR_PROC(xdr_nlm4_testargs),
			 &(struct nlm4_testargs){ args->cookie, args->exclusive, args->lock });
	else if (procedure == NLM4_CANCEL || procedure == NLM4_CANCEL_MSG)
		rig_send(
			client, call, XDR_PROC(xdr_nlm4_cancargs),
			&(struct nlm4_cancargs){ args->cookie, true, args->exclusive, args->lock });
	else if (procedure == NLM4_UNLOCK || procedure == NLM4_UNLOCK_MSG)
		rig_send(client, call, XDR_PROC(xdr_nlm4_unlockargs),
			 &(struct nlm4_unlockargs){ args->cookie, args->lock });
	else
		rig_send(client, call, XDR_PROC(xdr_nlm4_lockargs), (void *)args);
}

/* A _MSG call's result comes to the stand-in lock manager. */
enum nlm4_status nlm_receive(struct rig_call *call)
{
	struct nlm4_testres test = { .reply.status = NLM4_GRANTED };
	struct nlm4_res result = { .cookie = TEXT("cookie") };

	if (call->rpc.header.procedure >= NLM4_TEST_MSG) {
		rig_receive(call, XDR_PROC(xdr_void), NULL);
	} else if (call->rpc.header.procedure == NLM4_TEST) {
		rig_receive(call, XDR_PROC(xdr_nlm4_testres), &test);
		result = (struct nlm4_res){ test.cookie, test.reply.status };
		found = test.reply.nlm4_testreply_u.holder;
	} else {
		rig_receive(call, XDR_PROC(xdr_nlm4_res), &result);
	}
	CU_ASSERT(result.cookie.len == 6 && memcmp(result.cookie.data, "cookie", 6) == 0);
	rpc_call_release(&call->rpc);
	return result.status;
}

enum nlm4_status nlm(enum nlm4_procedure procedure, struct nlm4_lockargs args)
{
	unsigned int results = peers.results;
	struct rig_call call;

	nlm_send(rig.client, &call, procedure, &args);

	enum nlm4_status status = nlm_receive(&call);

	if (procedure < NLM4_TEST_MSG)
		return status;
	RIG_WAIT(peers.results > results);
	return peers.result.reply.status;
}

enum nlm4_status lock(int owner, uint64_t offset, uint64_t length)
{
	return nlm(NLM4_LOCK, lock_args(owner, offset, length));
}

enum nlm4_status share(int owner, uint64_t offset, uint64_t length)
{
	struct nlm4_lockargs args = lock_args(owner, offset, length);

	args.exclusive = false;
	return nlm(NLM4_LOCK, args);
}

enum nlm4_status block(int owner, uint64_t offset, uint64_t length)
{
	struct nlm4_lockargs args = lock_args(owner, offset, length);

	args.block = true;
	return nlm(NLM4_LOCK, args);
}

enum nlm4_status reclaim(int owner, uint64_t offset, uint64_t length)
{
	struct nlm4_lockargs args = lock_args(owner, offset, length);

	args.reclaim = true;
	return nlm(NLM4_LOCK, args);
}

enum nlm4_status cancel(int owner, uint64_t offset, uint64_t length)
{
	return nlm(NLM4_CANCEL, lock_args(owner, offset, length));
}

enum nlm4_status unlock(int owner, uint64_t offset, uint64_t length)
{
	return nlm(NLM4_UNLOCK, lock_args(owner, offset, length));
}

bool lock_locally(short type, off_t offset, off_t length)
{
	struct flock range = { .l_type = type, .l_start = offset, .l_len = length };

	return fcntl(local, F_OFD_SETLK, &range) == 0;
}

short lock_at(off_t offset)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = offset, .l_len = 1 };

	REQUIRE(fcntl(local, F_OFD_GETLK, &range) == 0);
	return range.l_type;
}
