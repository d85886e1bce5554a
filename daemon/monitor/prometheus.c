#include "daemon/monitor/prometheus.h"

#include <inttypes.h>

#define PREFIX "rpcrdmad_"

static void print_family(const char *name, const char *type, const char *meaning, FILE *out)
{
	fprintf(out, "# HELP " PREFIX "%s %s.\n# TYPE " PREFIX "%s %s\n", name, meaning, name,
		type);
}

static void print_plain(const char *name, const char *type, const char *meaning, uint64_t value,
			FILE *out)
{
	print_family(name, type, meaning, out);
	fprintf(out, PREFIX "%s %" PRIu64 "\n", name, value);
}

/* Leaves the labels open. The names are the programs' own, never a peer's, and need no escaping. */
static void begin_sample(const char *name, const struct rpc_tally *tally, FILE *out)
{
	fprintf(out, PREFIX "%s{program=\"%s\",number=\"%u\",version=\"%u\",procedure=\"%s\"", name,
		tally->program_name, tally->program, tally->version, tally->procedure_name);
}

static void print_count(const char *name, const struct rpc_tally *tally, uint64_t count, FILE *out)
{
	begin_sample(name, tally, out);
	fprintf(out, "} %" PRIu64 "\n", count);
}

static void print_latency(const struct rpc_tally *tally, FILE *out)
{
	uint64_t count = 0;

	for (int i = 0; i < RPC_LATENCY_BUCKETS; i++) {
		count += tally->latency[i];
		begin_sample("call_duration_seconds_bucket", tally, out);
		if (i + 1 < RPC_LATENCY_BUCKETS)
			fprintf(out, ",le=\"%.7g\"", (double)(MICROSECOND << 2 * i) / SECOND);
		else
			fputs(",le=\"+Inf\"", out);
		fprintf(out, "} %" PRIu64 "\n", count);
	}
	begin_sample("call_duration_seconds_sum", tally, out);
	fprintf(out, "} %.9f\n", (double)tally->latency_sum / SECOND);
	print_count("call_duration_seconds_count", tally, count, out);
}

static void print_tallies(const struct rpc_tally *tallies, size_t count, FILE *out)
{
	print_family("calls_total", "counter", "Calls served or forwarded", out);
	for (size_t i = 0; i < count; i++)
		print_count("calls_total", &tallies[i], tallies[i].calls, out);
	print_family("call_errors_total", "counter", "Calls that were refused or failed", out);
	for (size_t i = 0; i < count; i++)
		print_count("call_errors_total", &tallies[i], tallies[i].errors, out);
	print_family("call_duration_seconds", "histogram", "Time from a call to its reply", out);
	for (size_t i = 0; i < count; i++)
		print_latency(&tallies[i], out);
}

void prometheus_print(const struct survey *survey, FILE *out)
{
	print_family("build_info", "gauge", "The version that runs", out);
	fputs(PREFIX "build_info{version=\"" RPCRDMA_VERSION "\"} 1\n", out);
	print_plain("max_connections", "gauge", "The limit on clients",
		    survey->daemon->limit.max_connections, out);
#define PRINT_COUNTER(name, meaning)                                                               \
	print_plain(#name "_total", "counter", meaning, survey->stats.name, out);
#define PRINT_GAUGE(name, meaning) print_plain(#name, "gauge", meaning, survey->stats.name, out);
	LOOP_COUNTERS(PRINT_COUNTER)
	LOOP_GAUGES(PRINT_GAUGE)
	print_tallies(survey->tallies, survey->tally_count, out);
}
