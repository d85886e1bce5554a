/* Latencies in fixed memory: each power of two is cut into 128 steps, so the error is under 1%. */
#pragma once

#include <stdint.h>

#define HISTOGRAM_STEP_BITS 7

struct histogram {
	uint64_t count;
	uint64_t total;
	uint64_t most;
	uint64_t buckets[(64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS];
};

void histogram_add(struct histogram *histogram, uint64_t value);
/* A value that at least @per_mille thousandths of the values do not exceed. */
uint64_t histogram_quantile(const struct histogram *histogram, unsigned int per_mille);
