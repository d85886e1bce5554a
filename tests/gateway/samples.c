/*
 * Prints, as input for text2pcap, COMPOUNDs of each operation and an ACCESS after it, with their
 * replies. The XID is 1000 times the operation's number, plus the number of the sample.
 */
#include "tests/gateway/invent.h"
#include "tests/suite.h"

#include <stdio.h>

#define OP_ACCESS 3
#define SAMPLES 40

static struct draft call = { .blank = true };
static struct draft reply = { .blank = true };

static void print(const char *direction, const struct draft *draft)
{
	printf("packet %s ", direction);
	for (uint32_t i = 0; i < draft->len; i++)
		printf("%02x", draft->bytes[i]);
	putchar('\n');
}

static void add(uint32_t number)
{
	put(&call, number);
	put(&reply, number);
	invent_operation(&nfs4_rules[number], &call, &reply);
}

static void print_samples(void)
{
	for (uint32_t number = OP_ACCESS; number < NFS4_RULES; number++) {
		REQUIRE(nfs4_rules[number].arguments);
		for (uint32_t xid = 1000 * number; xid < 1000 * number + SAMPLES; xid++) {
			start_compound(&call, xid, 2, PLAIN);
			start_compound_reply(&reply, xid, 2);
			add(number);
			add(OP_ACCESS);
			print("<", &call);
			print(">", &reply);
		}
	}
}

CU_TestInfo cases[] = { CASE(print_samples), CU_TEST_INFO_NULL };
