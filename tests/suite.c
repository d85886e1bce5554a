#include "tests/suite.h"

#include <CUnit/Basic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned short random_state[3];

_Noreturn void suite_skip(const char *why)
{
	printf("SKIPPED: %s\n", why);
	exit(77);
}

uint64_t suite_random(void)
{
	uint64_t high = (uint32_t)jrand48(random_state);

	return high << 32 | (uint32_t)jrand48(random_state);
}

void suite_random_bytes(void *data, size_t len)
{
	for (size_t done = 0; done < len; done += sizeof(uint64_t)) {
		uint64_t word = suite_random();

		memcpy((char *)data + done, &word,
		       len - done < sizeof(word) ? len - done : sizeof(word));
	}
}

static bool chosen(const char *name, int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], name))
			return true;
	return argc == 1;
}

int main(int argc, char **argv)
{
	const char *seed = getenv("SEED");

	random_state[0] = seed ? (unsigned short)strtoul(seed, NULL, 0) : 1;
	setlinebuf(stdout);
	if (CU_initialize_registry())
		return EXIT_FAILURE;

	CU_pSuite suite = CU_add_suite(basename(argv[0]), NULL, NULL);

	for (const CU_TestInfo *test = cases; test->pName; test++)
		if (chosen(test->pName, argc, argv))
			CU_add_test(suite, test->pName, test->pTestFunc);
	CU_basic_set_mode(CU_BRM_VERBOSE);
	CU_basic_run_tests();

	bool passed = CU_get_number_of_asserts() && !CU_get_number_of_failures();

	CU_cleanup_registry();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
