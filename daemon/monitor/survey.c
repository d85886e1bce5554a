#include "daemon/monitor/survey.h"

#include <string.h>

static unsigned int under_way;

static void add_tally(const struct rpc_tally *tally, void *arg)
{
	struct survey *survey = arg;

	for (size_t i = 0; i < survey->tally_count; i++) {
		struct rpc_tally *sum = &survey->tallies[i];

		/* By name, which is all that a reader sees. */
		if (sum->program != tally->program || sum->version != tally->version ||
		    strcmp(sum->procedure_name, tally->procedure_name) != 0)
			continue;
		sum->calls += tally->calls;
		sum->errors += tally->errors;
		sum->latency_sum += tally->latency_sum;
		for (int bucket = 0; bucket < RPC_LATENCY_BUCKETS; bucket++)
			sum->latency[bucket] += tally->latency[bucket];
		return;
	}

	struct rpc_tally *grown =
		reallocarray(survey->tallies, survey->tally_count + 1, sizeof(*grown));

	if (grown) {
		grown[survey->tally_count++] = *tally;
		survey->tallies = grown;
	} else {
		survey->failed = true;
	}
}

static int compare_tallies(const void *a, const void *b)
{
	const struct rpc_tally *x = a;
	const struct rpc_tally *y = b;

	if (x->program != y->program)
		return x->program < y->program ? -1 : 1;
	if (x->version != y->version)
		return x->version < y->version ? -1 : 1;
	return (x->procedure > y->procedure) - (x->procedure < y->procedure);
}

static void finish(struct task *task)
{
	struct survey *survey = container_of(task, struct survey, task);

	if (survey->tallies)
		qsort(survey->tallies, survey->tally_count, sizeof(*survey->tallies),
		      compare_tallies);
	survey->done(survey);
	free(survey->tallies);
	free(survey);
	under_way--;
}

static void visit_thread(struct task *task)
{
	struct survey *survey = container_of(task, struct survey, task);
	struct daemon *daemon = survey->daemon;
	struct rpc_server *server = &daemon->servers[survey->next++];

#define ADD_STAT(name, meaning) survey->stats.name += server->loop->stats.name;
	LOOP_COUNTERS(ADD_STAT)
	LOOP_GAUGES(ADD_STAT)
	rpc_server_tallies(server, add_tally, survey);
	if (survey->connection)
		list_for_each(connection, &server->connections, struct rpc_connection, link)
			survey->connection(connection->xprt, survey->arg);

	bool last = survey->next == daemon->thread_count;

	task_init(task, last ? finish : visit_thread);
	loop_post(last ? daemon->loop : daemon->loops[survey->next], task);
}

bool survey_start(struct daemon *daemon, void (*connection)(const struct xprt *xprt, void *arg),
		  void (*done)(const struct survey *survey), void *arg)
{
	if (daemon->stopping)
		return false;

	struct survey *survey = malloc(sizeof(*survey));

	if (!survey)
		return false;
	*survey = (struct survey){
		.daemon = daemon, .arg = arg, .connection = connection, .done = done
	};
	task_init(&survey->task, visit_thread);
	under_way++;
	loop_post(daemon->loops[0], &survey->task);
	return true;
}

void surveys_finish(struct daemon *daemon)
{
	while (under_way)
		loop_run_once(daemon->loop, true);
}
