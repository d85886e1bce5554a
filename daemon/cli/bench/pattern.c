#include "daemon/cli/bench/pattern.h"

#include "xprt/base/macros.h"

#include <string.h>

#define WORD sizeof(uint64_t)
/* Two odd numbers with no pattern in their bits: 2^64 over the golden ratio, and over pi. */
#define WORD_STEP 0x9e3779b97f4a7c15ULL
#define MIXER 0x517cc1b727220a95ULL

/* The check has to keep up with the network. A sanitizer is not ready when clones are chosen. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

typedef uint64_t words __attribute__((vector_size(4 * WORD)));

static uint64_t first_word(uint64_t block)
{
	uint64_t mixed = (block + 1) * MIXER;

	return (mixed ^ mixed >> 32) * MIXER;
}

void pattern_fill(uint8_t *data, size_t len, uint64_t block)
{
	uint64_t word = first_word(block);

	for (; len >= WORD; len -= WORD, word += WORD_STEP)
		data = mempcpy(data, &word, WORD);
	memcpy(data, &word, len);
}

/* Checks the word at the aligned offset @at, or as much of it as there is. */
static bool word_is_right(const uint8_t *data, size_t len, size_t at, uint64_t first)
{
	uint64_t word = first + at / WORD * WORD_STEP;

	return len - at >= WORD ? !memcmp(data + at, &word, WORD)
				: !memcmp(data + at, &word, len - at);
}

VECTORISED bool pattern_check(const uint8_t *data, size_t len, uint64_t block)
{
	uint64_t first = first_word(block);
	words wanted = (words){ 0, 1, 2, 3 } * WORD_STEP + first;
	words wrong = { 0 };
	size_t at = 0;

#pragma GCC unroll 4
	for (; at < (len & -sizeof(words)); at += sizeof(words)) {
		words found;

		memcpy(&found, data + at, sizeof(found));
		wrong |= found ^ wanted;
		wanted += 4 * WORD_STEP;
	}
	for (; at < len; at += WORD)
		if (!word_is_right(data, len, at, first))
			return false;
	return !(wrong[0] | wrong[1] | wrong[2] | wrong[3]);
}

bool pattern_spot_check(const uint8_t *data, size_t len, uint64_t block, uint64_t turn)
{
	uint64_t first = first_word(block);

	for (size_t at = turn * WORD % PATTERN_SPOT_SPACING; at < len; at += PATTERN_SPOT_SPACING)
		if (!word_is_right(data, len, at, first))
			return false;
	return !len || (word_is_right(data, len, 0, first) &&
			word_is_right(data, len, (len - 1) & -WORD, first));
}

/* Each step permutes the numbers up to a power of two; repeating them leads back below @count. */
uint64_t pattern_shuffle(uint64_t index, uint64_t count)
{
	if (count == 1)
		return 0;

	int bits = 64 - __builtin_clzll(count - 1);
	uint64_t mask = UINT64_MAX >> (64 - bits);
	uint64_t key = first_word(index / count) >> 7;
	uint64_t number = index % count;

	do {
		number = (number + key) * MIXER & mask;
		number ^= number >> (bits + 1) / 2;
		number = number * WORD_STEP & mask;
		number ^= number >> (bits + 1) / 2;
	} while (number >= count);
	return number;
}
