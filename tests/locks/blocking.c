/* Requests that wait, and the callback that grants them. */
#include "tests/locks/calls.h"

static void waiters_are_granted_in_order(void)
{
	set_up();
	CU_ASSERT_EQUAL(lock(1, 0, 0), NLM4_GRANTED);
	for (int owner = 2; owner <= 5; owner++)
		CU_ASSERT_EQUAL(block(owner, 5, 10), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(block(2, 5, 10), NLM4_BLOCKED);
	for (int owner = 2; owner <= 5; owner++) {
		CU_ASSERT_EQUAL(unlock(owner - 1, 0, 0), NLM4_GRANTED);
		CU_ASSERT_EQUAL(lock(9, 5, 1), NLM4_DENIED);
		RIG_WAIT((int)peers.grants == owner - 1);
		CU_ASSERT_EQUAL(peers.grant.lock.svid, owner);
	}
	CU_ASSERT(peers.grant.exclusive && peers.grant.lock.offset == 5 &&
		  peers.grant.lock.length == 10);
	CU_ASSERT_STRING_EQUAL(peers.caller.text, RIG_SERVER);
	tear_down();
}

static void a_local_unlock_is_noticed_over_ipv6_too(void)
{
	set_up();
	rpc_client_destroy(rig.client);
	rig.client = rig_connect("::1", XPRT_TCP);
	CU_ASSERT(lock_locally(F_RDLCK, 0, 1));
	CU_ASSERT_EQUAL(block(1, 0, 1), NLM4_BLOCKED);
	CU_ASSERT(lock_locally(F_UNLCK, 0, 1));
	RIG_WAIT(peers.grants);
	CU_ASSERT_EQUAL(lock_at(0), F_WRLCK);
	tear_down();
}

static void a_downgrade_lets_readers_in(void)
{
	set_up();

	struct nlm4_lockargs reader = lock_args(2, 0, 1);

	reader.block = true;
	reader.exclusive = false;
	CU_ASSERT_EQUAL(lock(1, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(nlm(NLM4_LOCK, reader), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(share(1, 0, 1), NLM4_GRANTED);
	RIG_WAIT(peers.grants);
	CU_ASSERT_FALSE(peers.grant.exclusive);
	tear_down();
}

static void a_cancelled_request_is_not_granted(void)
{
	set_up();
	CU_ASSERT_EQUAL(lock(1, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(block(2, 0, 1), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(cancel(2, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(unlock(1, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(lock(3, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(peers.grants, 0);
	tear_down();
}

/* Owner 2 has bytes 0 to 4 for reading, and has just been given 0 to 9 for writing. */
static void grant_an_upgrade(void)
{
	CU_ASSERT_EQUAL(share(2, 0, 5), NLM4_GRANTED);
	CU_ASSERT_EQUAL(lock(1, 9, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(block(2, 0, 10), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(unlock(1, 0, 0), NLM4_GRANTED);
}

static void a_grant_that_is_refused_is_undone(void)
{
	set_up();
	peers.grant_answer = NLM4_DENIED;
	grant_an_upgrade();
	RIG_WAIT(peers.grants);
	RIG_WAIT(lock_at(9) == F_UNLCK);
	CU_ASSERT_EQUAL(lock_at(0), F_RDLCK);
	tear_down();
}

static void a_cancel_that_crosses_the_callback_undoes_it_and_waits_for_it(void)
{
	struct rig_call call;

	set_up();
	CU_ASSERT_EQUAL(lock(1, 9, 1), NLM4_GRANTED);
	peers.hold_replies = true;
	grant_an_upgrade();
	RIG_WAIT(peers.held);

	struct nlm4_lockargs args = lock_args(2, 0, 10);

	nlm_send(rig.client, &call, NLM4_CANCEL, &args);
	RIG_WAIT(lock_at(9) == F_UNLCK);
	CU_ASSERT_EQUAL(lock(3, 9, 1), NLM4_GRANTED);
	CU_ASSERT_FALSE(call.done);
	peers_release();
	CU_ASSERT_EQUAL(nlm_receive(&call), NLM4_GRANTED);
	CU_ASSERT_EQUAL(lock_at(0), F_RDLCK);
	tear_down();
}

static void a_client_that_has_asked_again_keeps_the_lock_that_it_refuses(void)
{
	struct rig_call call;

	set_up();
	CU_ASSERT_EQUAL(lock(1, 9, 1), NLM4_GRANTED);
	peers.hold_replies = true;
	peers.grant_answer = NLM4_DENIED;
	grant_an_upgrade();
	RIG_WAIT(peers.held);

	struct nlm4_lockargs args = lock_args(2, 0, 10);

	nlm_send(rig.client, &call, NLM4_LOCK, &args);
	CU_ASSERT_EQUAL(lock(3, 9, 1), NLM4_DENIED);
	peers_release();
	CU_ASSERT_EQUAL(nlm_receive(&call), NLM4_GRANTED);
	CU_ASSERT_EQUAL(lock(3, 9, 1), NLM4_DENIED);
	tear_down();
}

static void a_client_that_cannot_be_called_gets_the_lock_by_asking(void)
{
	set_up();
	peers.no_client_manager = true;
	grant_an_upgrade();
	RIG_WAIT(peers.lookups == 2);
	CU_ASSERT_EQUAL(lock(3, 9, 1), NLM4_DENIED);
	CU_ASSERT_EQUAL(block(2, 0, 10), NLM4_GRANTED);
	tear_down();
}

static void answer_grant(enum nlm4_status status)
{
	struct rig_call call;

	rig_call_init(&call, NLM_PROGRAM, NLM_VERSION, NLM4_GRANT_RES);
	rig_send(rig.client, &call, XDR_PROC(xdr_nlm4_res),
		 &(struct nlm4_res){ peers.grant.cookie, status });
	nlm_receive(&call);
}

static void a_message_is_granted_by_message(void)
{
	set_up();
	CU_ASSERT_EQUAL(lock(1, 0, 1), NLM4_GRANTED);
	for (int owner = 2; owner <= 3; owner++) {
		struct nlm4_lockargs args = lock_args(owner, 0, 1);

		args.block = true;
		CU_ASSERT_EQUAL(nlm(NLM4_LOCK_MSG, args), NLM4_BLOCKED);
	}
	CU_ASSERT_EQUAL(unlock(1, 0, 1), NLM4_GRANTED);
	RIG_WAIT(peers.grants == 1);
	CU_ASSERT_EQUAL(peers.procedure, NLM4_GRANT_MSG);
	answer_grant(NLM4_DENIED);
	RIG_WAIT(peers.grants == 2);
	answer_grant(NLM4_GRANTED);
	answer_grant(NLM4_DENIED);
	CU_ASSERT_EQUAL(nlm(NLM4_TEST, lock_args(1, 0, 1)), NLM4_DENIED);
	CU_ASSERT_EQUAL(found.svid, 3);
	tear_down();
}

static void a_cycle_of_waiters_is_refused(void)
{
	set_up();
	for (int owner = 0; owner < 3; owner++)
		CU_ASSERT_EQUAL(lock(owner, owner, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(block(0, 1, 1), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(block(1, 2, 1), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(block(3, 0, 1), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(block(2, 0, 1), NLM4_DEADLCK);
	tear_down();
}

/* Owners on several connections take turns at one byte, each by blocking. */
static void a_contended_lock_has_one_owner_at_a_time(void)
{
	enum {
		OWNERS = 8
	};
	bool waiting[OWNERS] = { false };
	int holder = 0;

	set_up();

	struct rpc_client *clients[] = { rig.client, rig_connect(RIG_SERVER, XPRT_TCP) };

	CU_ASSERT_EQUAL(lock(holder, 0, 1), NLM4_GRANTED);
	for (int round = 0; round < 1000; round++) {
		int owner = suite_random() % OWNERS;
		unsigned int grants = peers.grants;

		rig.client = clients[suite_random() % ARRAY_SIZE(clients)];
		if (owner != holder) {
			waiting[owner] = suite_random() % 4;
			REQUIRE(waiting[owner] ? block(owner, 0, 1) == NLM4_BLOCKED
					       : cancel(owner, 0, 1) == NLM4_GRANTED);
		} else if (memchr(waiting, true, sizeof(waiting))) {
			REQUIRE(unlock(holder, 0, 0) == NLM4_GRANTED);
			RIG_WAIT(peers.grants > grants);
			holder = peers.grant.lock.svid;
			REQUIRE(peers.grants == grants + 1 && waiting[holder]);
			waiting[holder] = false;
		}
		REQUIRE(nlm(NLM4_TEST, lock_args(OWNERS, 0, 1)) == NLM4_DENIED &&
			found.svid == holder);
	}
	rpc_client_destroy(clients[1]);
	rig.client = clients[0];
	tear_down();
}

CU_TestInfo cases[] = {
	CASE(waiters_are_granted_in_order),
	CASE(a_local_unlock_is_noticed_over_ipv6_too),
	CASE(a_downgrade_lets_readers_in),
	CASE(a_cancelled_request_is_not_granted),
	CASE(a_grant_that_is_refused_is_undone),
	CASE(a_cancel_that_crosses_the_callback_undoes_it_and_waits_for_it),
	CASE(a_client_that_has_asked_again_keeps_the_lock_that_it_refuses),
	CASE(a_client_that_cannot_be_called_gets_the_lock_by_asking),
	CASE(a_message_is_granted_by_message),
	CASE(a_cycle_of_waiters_is_refused),
	CASE(a_contended_lock_has_one_owner_at_a_time),
	CU_TEST_INFO_NULL,
};
