#include "daemon/cli/bench/histogram.h"

#include "xprt/base/macros.h"

#define STEPS ((uint64_t)1 << HISTOGRAM_STEP_BITS)

void histogram_add(struct histogram *histogram, uint64_t value)
{
	int dropped_bits = 63 - HISTOGRAM_STEP_BITS - __builtin_clzll(value | STEPS);

	histogram->buckets[dropped_bits * STEPS + (value >> dropped_bits)]++;
	histogram->count++;
	histogram->total += value;
	histogram->most = MAX(histogram->most, value);
}

static uint64_t top_of_bucket(uint64_t bucket)
{
	uint64_t dropped_bits = bucket < STEPS ? 0 : bucket / STEPS - 1;

	return ((bucket - dropped_bits * STEPS + 1) << dropped_bits) - 1;
}

uint64_t histogram_quantile(const struct histogram *histogram, unsigned int per_mille)
{
	uint64_t wanted = howmany(histogram->count * per_mille, 1000);
	uint64_t bucket = 0;

	for (uint64_t seen = histogram->buckets[0]; seen < wanted;)
		seen += histogram->buckets[++bucket];
	return MIN(top_of_bucket(bucket), histogram->most);
}
