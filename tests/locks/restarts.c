/* Locks across a restart of the server or of a client. */
#include "tests/locks/calls.h"

static void with_no_lock_held_there_is_no_grace_period(void)
{
	set_up();
	CU_ASSERT_EQUAL(lock(1, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(unlock(1, 0, 1), NLM4_GRANTED);
	rig_restart();
	CU_ASSERT_EQUAL(lock(2, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(peers.notices, 0);
	tear_down();
}

static void clients_are_told_once_they_can_find_us_and_only_reclaim(void)
{
	set_up();
	CU_ASSERT_EQUAL(lock(1, 0, 10), NLM4_GRANTED);
	peers = (struct peers){ .server_unlisted = true };
	rig_restart();
	RIG_WAIT(peers.lookups >= 3);
	CU_ASSERT_EQUAL(peers.notices, 0);
	peers.server_unlisted = false;
	RIG_WAIT(peers.notices);
	CU_ASSERT_STRING_EQUAL(peers.notice_name, RIG_SERVER);
	CU_ASSERT_EQUAL(lock(2, 0, 1), NLM4_DENIED_GRACE_PERIOD);
	CU_ASSERT_EQUAL(nlm(NLM4_TEST, lock_args(2, 0, 1)), NLM4_DENIED_GRACE_PERIOD);

	int state = peers.notice_state;

	/* The client had not reclaimed yet, and must not be forgotten. */
	rig_restart();
	RIG_WAIT(peers.notices == 2);
	CU_ASSERT(peers.notice_state != state && peers.notice_state % 2 == 1);
	CU_ASSERT_EQUAL(reclaim(1, 0, 10), NLM4_GRANTED);
	CU_ASSERT_EQUAL(reclaim(2, 0, 10), NLM4_DENIED);
	CU_ASSERT_EQUAL(lock_at(0), F_WRLCK);
	tear_down();
}

static void a_reclaim_needs_no_statd(void)
{
	set_up();
	CU_ASSERT_EQUAL(lock(1, 0, 10), NLM4_GRANTED);
	peers.no_statd = true;
	rig_restart();
	CU_ASSERT_EQUAL(reclaim(1, 0, 10), NLM4_GRANTED);
	tear_down();
}

static void the_grace_period_ends(void)
{
	set_up();
	CU_ASSERT_EQUAL(lock(1, 0, 10), NLM4_GRANTED);
	rig.grace = 50 * MILLISECOND;
	rig_restart();
	RIG_WAIT(lock(2, 10, 10) == NLM4_GRANTED);
	CU_ASSERT_EQUAL(reclaim(1, 0, 10), NLM4_DENIED_GRACE_PERIOD);
	CU_ASSERT_EQUAL(reclaim(2, 10, 10), NLM4_GRANTED);
	CU_ASSERT_EQUAL(reclaim(2, 0, 10), NLM4_DENIED_GRACE_PERIOD);
	tear_down();
}

static void a_restarted_client_loses_the_locks_of_its_last_life(void)
{
	static const char forged[NSM_COOKIE_SIZE];

	set_up();

	struct nlm4_lockargs newer = lock_args(3, 1, 1);

	newer.state = CLIENT_STATE + 2;
	CU_ASSERT_EQUAL(lock(1, 0, 1), NLM4_GRANTED);
	CU_ASSERT_EQUAL(block(2, 0, 1), NLM4_BLOCKED);
	CU_ASSERT_EQUAL(nlm(NLM4_LOCK, newer), NLM4_GRANTED);

	peers_report_restart("127.0.0.1", newer.state, forged);
	peers_report_restart("127.0.0.10", newer.state, peers.cookie);
	CU_ASSERT_EQUAL(nlm(NLM4_TEST, lock_args(4, 0, 1)), NLM4_DENIED);

	peers_report_restart("127.0.0.1", newer.state, peers.cookie);
	CU_ASSERT_EQUAL(nlm(NLM4_TEST, lock_args(4, 0, 1)), NLM4_GRANTED);
	CU_ASSERT_EQUAL(lock_at(1), F_WRLCK);
	CU_ASSERT_EQUAL(peers.grants, 0);
	tear_down();
}

CU_TestInfo cases[] = {
	CASE(with_no_lock_held_there_is_no_grace_period),
	CASE(clients_are_told_once_they_can_find_us_and_only_reclaim),
	CASE(a_reclaim_needs_no_statd),
	CASE(the_grace_period_ends),
	CASE(a_restarted_client_loses_the_locks_of_its_last_life),
	CU_TEST_INFO_NULL,
};
