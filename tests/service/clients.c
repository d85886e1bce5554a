/* Client rules: their syntax, and which one a peer gets. */
#include "config/clients.h"
#include "tests/suite.h"
#include "xprt/base/address.h"
#include "xprt/base/macros.h"

#include <arpa/inet.h>
#include <stdlib.h>

static struct client_rules rules;
static struct problem problem;

static bool parse(const char *text)
{
	client_rules_free(&rules);
	return client_rules_parse(&rules, text, &problem);
}

static const char *match(const char *host)
{
	union address peer;

	REQUIRE(address_resolve(host, 0, &peer, 1) == 1);

	const struct client_rule *rule = client_rules_match(&rules, &peer.any);

	return rule ? rule->text : "none";
}

static void defaults_are_safe(void)
{
	REQUIRE(parse("192.0.2.0/24") && rules.count == 1);
	CU_ASSERT(!rules.rules->writable && rules.rules->root_squash && !rules.rules->insecure);
	CU_ASSERT(!rules.rules->all_squash);
	CU_ASSERT(rules.rules->anon_uid == 65534 && rules.rules->anon_gid == 65534);
}

static void options_apply_to_their_rule_and_defaults_to_the_rest(void)
{
	REQUIRE(parse(
		"192.0.2.1(RW, no_root_squash,insecure,all_squash,anonuid=7,anongid = 8,sync) "
		"192.0.2.2 -rw,sec=sys 192.0.2.3 192.0.2.4(ro)"));
	REQUIRE(rules.count == 4);

	const struct client_rule *rule = rules.rules;

	CU_ASSERT(rule->writable && !rule->root_squash && rule->insecure && rule->all_squash);
	CU_ASSERT(rule->anon_uid == 7 && rule->anon_gid == 8);
	CU_ASSERT(!rule[1].writable && rule[1].root_squash && rule[1].anon_uid == 65534);
	CU_ASSERT(rule[2].writable && !rule[3].writable);
}

static void the_most_specific_rule_wins_in_any_order(void)
{
	static const char *const orders[] = {
		"* 192.0.0.0/8 192.0.2.0/255.255.255.0 192.0.2.7 127.0.0.0/24 localhost 127.0.0.9 "
		"[2001:db8::]/64",
		"[2001:db8::]/64 127.0.0.9 localhost 127.0.0.0/24 192.0.2.7 "
		"192.0.2.0/255.255.255.0 "
		"192.0.0.0/8 *",
	};

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		REQUIRE(parse(orders[i]));
		CU_ASSERT_STRING_EQUAL(match("192.0.2.7"), "192.0.2.7");
		CU_ASSERT_STRING_EQUAL(match("192.0.2.8"), "192.0.2.0/255.255.255.0");
		CU_ASSERT_STRING_EQUAL(match("192.0.3.8"), "192.0.0.0/8");
		CU_ASSERT_STRING_EQUAL(match("127.0.0.9"), "127.0.0.9");
		CU_ASSERT_STRING_EQUAL(match("127.0.0.1"), "localhost");
		CU_ASSERT_STRING_EQUAL(match("::1"), "localhost");
		CU_ASSERT_STRING_EQUAL(match("2001:db8::5"), "[2001:db8::]/64");
		CU_ASSERT_STRING_EQUAL(match("2001:db8:1::5"), "*");
	}
}

static void families_stay_apart(void)
{
	REQUIRE(parse("::/0 localhost"));
	CU_ASSERT_STRING_EQUAL(match("192.0.2.1"), "none");
	REQUIRE(parse("0.0.0.0/0"));
	CU_ASSERT_STRING_EQUAL(match("2001:db8::1"), "none");
	REQUIRE(parse("::ffff:192.0.2.0/120"));
	CU_ASSERT_STRING_EQUAL(match("192.0.2.1"), "::ffff:192.0.2.0/120");
	CU_ASSERT_STRING_EQUAL(match("192.0.3.1"), "none");
}

static void faults_are_named(void)
{
	static const char *const faults[][2] = {
		{ "192.0.2.0/24 (rw)", "remove the space" },
		{ "192.0.2.0/24(rw", "lacks its ')'" },
		{ "192.0.2.1(rw)192.0.2.2", "needs a space" },
		{ "192.0.2.0/33", "from 0 to 32" },
		{ "192.0.2.0/", "from 0 to 32" },
		{ "::/129", "from 0 to 128" },
		{ "192.0.2.0/255.0.255.0", "has gaps" },
		{ "192.0.2", "not an address" },
		{ "*.example.com", "host names" },
		{ "@group", "netgroups" },
		{ "*(rw,ro)", "contradicts" },
		{ "*(rw=no)", "takes no value" },
		{ "*(no_root_sqash)", "did you mean 'no_root_squash'" },
		{ "*(async)", "cannot use 'async'" },
		{ "*(sec=krb5)", "only sec=sys" },
		{ "*(anonuid=-2)", "anonuid" },
		{ "*(anonuid=4294967295)", "anonuid" },
		{ "192.0.2.0/24(rw) 192.0.2.9/24", "has a rule already" },
		{ "192.0.2.1 -rw", "need clients after them" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		bool named = !parse(faults[i][0]) && strstr(problem.text, faults[i][1]);

		if (!named)
			printf("%s: %s\n", faults[i][0], problem.text);
		CU_ASSERT(named);
	}
}

static void the_number_of_rules_is_bounded(void)
{
	char text[32];

	REQUIRE(parse(""));
	for (int i = 0; i <= CLIENT_MAX_RULES; i++) {
		snprintf(text, sizeof(text), "10.0.%d.%d", i / 256, i % 256);
		CU_ASSERT(client_rules_parse(&rules, text, &problem) == (i < CLIENT_MAX_RULES));
	}
}

/* A peer that differs from the network in one bit matches just if that bit is past the prefix. */
static void prefixes_cover_exactly_their_bits(void)
{
	for (int round = 0; round < 5000; round++) {
		int family = round % 2 ? AF_INET : AF_INET6;
		unsigned int bits = family == AF_INET ? 32 : 128;
		unsigned int prefix = suite_random() % (bits + 1);
		unsigned int flipped = suite_random() % bits;
		char host[INET6_ADDRSTRLEN];
		char text[64];
		uint8_t bytes[16];

		suite_random_bytes(bytes, sizeof(bytes));
		snprintf(text, sizeof(text), "%s/%u", inet_ntop(family, bytes, host, sizeof(host)),
			 prefix);
		REQUIRE(parse(text));
		bytes[flipped / 8] ^= 0x80 >> flipped % 8;
		CU_ASSERT_STRING_EQUAL(match(inet_ntop(family, bytes, host, sizeof(host))),
				       flipped >= prefix ? text : "none");
	}
}

static bool same_rule(const struct client_rule *a, const struct client_rule *b)
{
	return a->family == b->family && !memcmp(a->network, b->network, sizeof(a->network)) &&
	       a->prefix_len == b->prefix_len && a->this_host == b->this_host &&
	       a->writable == b->writable && a->root_squash == b->root_squash &&
	       a->all_squash == b->all_squash && a->insecure == b->insecure &&
	       a->anon_uid == b->anon_uid && a->anon_gid == b->anon_gid;
}

static void whatever_parses_prints_as_the_same_rule(void)
{
	static const char *const pieces[] = {
		"192.0.2.1",  "2001:db8::", "*",	"localhost", "/", "24",
		"(",	      ")",	    ",",	" ",	     "-", "rw",
		"ro",	      "insecure",   "anonuid=", "[",	     "]", "no_root_squash",
		"all_squash", "\xff",	    "(rw)",
	};
	unsigned int accepted = 0;

	for (int round = 0; round < 100000; round++) {
		char text[256] = "";
		char *end = text;

		for (uint64_t count = 1 + suite_random() % 6; count--;)
			end = stpcpy(end, pieces[suite_random() % ARRAY_SIZE(pieces)]);
		if (!parse(text) || !rules.count)
			continue;

		struct client_rule first = rules.rules[0];
		FILE *out = fmemopen(text, sizeof(text), "w");

		REQUIRE(out);
		client_rule_print(&first, out);
		fclose(out);
		CU_ASSERT(parse(text) && rules.count == 1 && same_rule(&first, rules.rules));
		accepted++;
	}
	CU_ASSERT(accepted > 1000);
}

CU_TestInfo cases[] = {
	CASE(defaults_are_safe),
	CASE(options_apply_to_their_rule_and_defaults_to_the_rest),
	CASE(the_most_specific_rule_wins_in_any_order),
	CASE(families_stay_apart),
	CASE(faults_are_named),
	CASE(the_number_of_rules_is_bounded),
	CASE(prefixes_cover_exactly_their_bits),
	CASE(whatever_parses_prints_as_the_same_rule),
	CU_TEST_INFO_NULL,
};
