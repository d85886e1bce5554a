#include "daemon/cli/bench/bench.h"
#include "daemon/cli/format.h"
#include "daemon/cli/json.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
	const char *name;
	unsigned int per_mille;
} quantiles[] = {
	{ "p50", 500 }, { "p90", 900 }, { "p99", 990 }, { "p999", 999 }, { "max", 1000 }
};

static double per_second(const struct result *result, uint64_t amount)
{
	return (double)amount * SECOND / (double)result->time;
}

static double microseconds_each(const struct result *result, uint64_t time)
{
	return (double)time / MICROSECOND / (double)result->latency.count;
}

static void print_text(const struct bench *bench, const struct cpu_times *cpu)
{
	const struct result *result = &bench->result;
	const struct histogram *latency = &result->latency;

	printf("%s on %s: %" PRIu64 " operations in %s, at depth %" PRIu64 " on %" PRIu64
	       " connection%s\n",
	       bench->operation->name, bench->connections[0].remote.name, latency->count,
	       format_time(result->time).text, bench->load.depth, bench->load.connections,
	       bench->load.connections == 1 ? "" : "s");
	printf("rate     %.0f operations/s", per_second(result, latency->count));
	if (result->bytes)
		printf(", %s/s", format_bytes(per_second(result, result->bytes)).text);
	if (result->entries)
		printf(", %.0f entries/s", per_second(result, result->entries));
	printf("\nlatency  mean %s", format_time(latency->total / latency->count).text);
	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++)
		printf(", %s %s", quantiles[i].name,
		       format_time(histogram_quantile(latency, quantiles[i].per_mille)).text);
	printf("\nCPU      %s per operation here", format_time(cpu->client / latency->count).text);
	if (cpu->server)
		printf(", %s in the server", format_time(cpu->server / latency->count).text);
	putchar('\n');
}

static void print_json(const struct bench *bench, const struct cpu_times *cpu)
{
	const struct result *result = &bench->result;

	json_begin_object(NULL);
	json_string("server", bench->connections[0].remote.name);
	json_string("operation", bench->operation->name);
	json_uint("size", bench->size);
	json_uint("depth", bench->load.depth);
	json_uint("connections", bench->load.connections);
	json_uint("files", bench->file_count);
	json_uint("operations", result->latency.count);
	json_uint("bytes", result->bytes);
	json_double("seconds", (double)result->time / SECOND);
	json_double("operations_per_second", per_second(result, result->latency.count));
	json_double("bytes_per_second", per_second(result, result->bytes));
	json_double("entries_per_second", per_second(result, result->entries));
	json_begin_object("latency_us");
	json_double("mean", microseconds_each(result, result->latency.total));
	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++)
		json_double(quantiles[i].name,
			    (double)histogram_quantile(&result->latency, quantiles[i].per_mille) /
				    MICROSECOND);
	json_end_object();
	json_double("client_cpu_us", microseconds_each(result, cpu->client));
	if (cpu->server)
		json_double("server_cpu_us", microseconds_each(result, cpu->server));
	json_end_object();
}

void bench_report(const struct bench *bench, const struct cpu_times *cpu)
{
	(json_wanted ? print_json : print_text)(bench, cpu);
}
