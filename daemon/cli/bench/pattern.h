/* Data that says where it belongs: each word depends on its block's number and its own place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PATTERN_SPOT_SPACING 512

void pattern_fill(uint8_t *data, size_t len, uint64_t block);
/* Whether every byte is right. @len may be less than was filled. */
bool pattern_check(const uint8_t *data, size_t len, uint64_t block);
/* Looks at both ends, and at one word in each PATTERN_SPOT_SPACING bytes, which @turn picks. */
bool pattern_spot_check(const uint8_t *data, size_t len, uint64_t block, uint64_t turn);

/* The @index-th of the numbers below @count in a random order, which is new for each round. */
uint64_t pattern_shuffle(uint64_t index, uint64_t count);
