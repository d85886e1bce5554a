#include "config/problem.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 40

bool problem_set(struct problem *problem, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(problem->text, sizeof(problem->text), format, args);
	va_end(args);
	return false;
}

bool problem_locate(struct problem *problem, const char *format, ...)
{
	struct problem cause = *problem;
	struct problem place;
	va_list args;

	va_start(args, format);
	vsnprintf(place.text, sizeof(place.text), format, args);
	va_end(args);
	return problem_set(problem, "%s: %s", place.text, cause.text);
}

/* Levenshtein's, for a @word of at most WORD_MAX bytes. */
static unsigned int edit_distance(const char *word, const char *candidate)
{
	unsigned int row[WORD_MAX + 1];
	size_t len = strlen(word);

	for (unsigned int i = 0; i <= WORD_MAX; i++)
		row[i] = i;
	for (; *candidate; candidate++) {
		unsigned int diagonal = row[0]++;

		for (size_t i = 1; i <= len; i++) {
			bool differs = tolower((unsigned char)word[i - 1]) != *candidate;
			unsigned int gap = MIN(row[i], row[i - 1]) + 1;
			unsigned int change = diagonal + differs;

			diagonal = row[i];
			row[i] = MIN(gap, change);
		}
	}
	return row[len];
}

void guess_offer(struct guess *guess, const char *candidate)
{
	if (strlen(guess->word) > WORD_MAX)
		return;

	unsigned int distance = edit_distance(guess->word, candidate);

	if (distance <= 1 + strlen(candidate) / 4 && (!guess->best || distance < guess->distance)) {
		guess->best = candidate;
		guess->distance = distance;
	}
}

bool problem_unknown(struct problem *problem, const char *what, const struct guess *guess)
{
	if (guess->best)
		return problem_set(problem, "unknown %s '%s'; did you mean '%s'?", what,
				   guess->word, guess->best);
	return problem_set(problem, "unknown %s '%.200s'; see rpcrdmad.conf(5)", what, guess->word);
}
