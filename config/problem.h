/* What is wrong with a configuration, in words for the operator. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct problem {
	char text[PATH_MAX + 512]; /* quotes the input, so escape it for display */
};

/* These return false, for the caller to pass on. */
bool problem_set(struct problem *problem, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Puts the place, and ": ", in front. */
bool problem_locate(struct problem *problem, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Finds what a mistyped word was meant to be: set .word, and offer each candidate. */
struct guess {
	const char *word;
	const char *best; /* NULL while none is near enough */
	unsigned int distance;
};

void guess_offer(struct guess *guess, const char *candidate);
bool problem_unknown(struct problem *problem, const char *what, const struct guess *guess);
