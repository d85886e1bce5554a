/* The frame of every CUnit program: define `cases`, and main() comes from suite.c. */
#pragma once

#include <CUnit/CUnit.h>
#include <stdint.h>

/* Ends with CU_TEST_INFO_NULL. Arguments to the program pick cases by name. */
extern CU_TestInfo cases[];

/* clang-format off */
#define CASE(function) { #function, function }
/* clang-format on */

/* Ends the case unless @condition holds. Unlike CU_ASSERT_FATAL, analysers see that it does. */
#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!CU_assertImplementation(!!(condition), __LINE__, #condition, __FILE__, "",    \
					     CU_TRUE))                                             \
			__builtin_trap();                                                          \
	} while (0)

/* Reports the whole program as skipped. */
_Noreturn void suite_skip(const char *why);

/* A sequence that is the same in every run, unless the environment gives a SEED. */
uint64_t suite_random(void);
void suite_random_bytes(void *data, size_t len);
