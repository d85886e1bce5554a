#include "rpc/tally.h"

#include <stdio.h>

/* Keys come from our own tables, never from a peer, so these are enough. */
#define BUCKETS 512
#define MAX_TALLIES (BUCKETS / 2)
#define OTHER UINT32_MAX

struct rpc_tallies {
	struct rpc_tally *buckets[BUCKETS];
	unsigned int count;
	struct rpc_tally unknown;
};

struct rpc_tallies *rpc_tallies_create(void)
{
	struct rpc_tallies *tallies = calloc(1, sizeof(*tallies));

	if (tallies)
		tallies->unknown = (struct rpc_tally){ .procedure = OTHER,
						       .program_name = "unknown",
						       .procedure_name = "other" };
	return tallies;
}

void rpc_tallies_destroy(struct rpc_tallies *tallies)
{
	for (size_t i = 0; i < BUCKETS; i++)
		free(tallies->buckets[i]);
	free(tallies);
}

static struct rpc_tally *create_tally(const struct rpc_program *program, uint32_t procedure)
{
	struct rpc_tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	tally->program = program->number;
	tally->version = program->version;
	tally->procedure = procedure;
	snprintf(tally->program_name, sizeof(tally->program_name), "%s",
		 program->name ? program->name : "other");
	snprintf(tally->procedure_name, sizeof(tally->procedure_name), "%s",
		 procedure == OTHER ? "other" : program->procedures[procedure].name);
	return tally;
}

struct rpc_tally *rpc_tally_for(struct rpc_tallies *tallies, const struct rpc_program *program,
				uint32_t procedure)
{
	if (!program)
		return &tallies->unknown;
	if (procedure >= program->procedure_count || !program->procedures[procedure].name)
		procedure = OTHER;

	uint32_t index = program->number * 97 + program->version * 31 + procedure;
	struct rpc_tally *tally;

	for (; (tally = tallies->buckets[index % BUCKETS]); index++)
		if (tally->procedure == procedure && tally->program == program->number &&
		    tally->version == program->version)
			return tally;
	tally = tallies->count < MAX_TALLIES ? create_tally(program, procedure) : NULL;
	if (!tally)
		return &tallies->unknown;
	tallies->buckets[index % BUCKETS] = tally;
	tallies->count++;
	return tally;
}

void rpc_tally_count(struct rpc_tally *tally, uint64_t latency, bool failed)
{
	unsigned int bucket = 0;

	for (uint64_t bound = MICROSECOND; latency > bound && bucket < RPC_LATENCY_BUCKETS - 1;
	     bound *= 4)
		bucket++;
	tally->calls++;
	tally->errors += failed;
	tally->latency_sum += latency;
	tally->latency[bucket]++;
}

void rpc_server_tallies(const struct rpc_server *server,
			void (*visit)(const struct rpc_tally *tally, void *arg), void *arg)
{
	const struct rpc_tallies *tallies = server->tallies;

	for (size_t i = 0; i < BUCKETS; i++)
		if (tallies->buckets[i])
			visit(tallies->buckets[i], arg);
	if (tallies->unknown.calls)
		visit(&tallies->unknown, arg);
}
