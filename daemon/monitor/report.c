#include "daemon/monitor/report.h"

#include "xprt/base/clock.h"
#include "xprt/base/text.h"
#include "xprt/engine/provider.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static void put(struct report *report, const char *text)
{
	report->failed |= evbuffer_add(report->text, text, strlen(text)) < 0;
}

static void put_text(struct report *report, const char *name, const char *text)
{
	char *escaped = malloc(TEXT_ESCAPED_SIZE(strlen(text)));

	report->failed |=
		!escaped || evbuffer_add_printf(report->text, "\t%s=%s", name,
						text_escape(escaped, text, strlen(text))) < 0;
	free(escaped);
}

static void put_number(struct report *report, const char *name, uint64_t number)
{
	report->failed |= evbuffer_add_printf(report->text, "\t%s#%" PRIu64, name, number) < 0;
}

static void put_switch(struct report *report, const char *name, bool on)
{
	report->failed |= evbuffer_add_printf(report->text, "\t%s?%d", name, on) < 0;
}

static void put_clients(struct report *report, const struct client_rules *rules,
			void (*print)(const struct client_rule *rule, FILE *out))
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	for (unsigned int i = 0; out && i < rules->count; i++) {
		if (i)
			fputc(' ', out);
		print(&rules->rules[i], out);
	}
	if (out && !fclose(out) && text)
		put_text(report, "clients", text);
	else
		report->failed = true;
	free(text);
}

void report_connection(const struct xprt *xprt, void *arg)
{
	struct report *report = arg;

	put(report, "connections");
	put_text(report, "peer", address_format(&xprt->peer).text);
	put_text(report, "provider", xprt->provider ? xprt->provider : "");
	put_text(report, "device", xprt->device);
	put_number(report, "thread", xprt->loop->index);
	put_number(report, "credits", xprt->request_credits);
	put_number(report, "in_flight", xprt->requests);
	put_number(report, "received_bytes", xprt->received_bytes);
	put_number(report, "sent_bytes", xprt->sent_bytes);
	put(report, "\n");
}

static void put_daemon(struct report *report, const struct daemon *daemon)
{
	put(report, "daemon");
	put_text(report, "version", RPCRDMA_VERSION);
	put_number(report, "pid", (uint64_t)getpid());
	put_number(report, "uptime_seconds", (clock_now() - daemon->started) / SECOND);
	put_number(report, "threads", daemon->thread_count);
	put_number(report, "max_connections", daemon->limit.max_connections);
	put(report, "\n");
	for (int kind = XPRT_KINDS; kind--;) {
		if (!daemon->addresses[kind].any.sa_family)
			continue;
		put(report, "listeners");
		put_text(report, "transport", kind_name(kind));
		put_text(report, "address", address_format(&daemon->addresses[kind]).text);
		put_text(report, "provider",
			 kind == XPRT_RDMA ? daemon->xprt.provider->name : "tcp");
		put(report, "\n");
	}
}

static void put_services(struct report *report, const struct config *config)
{
	for (unsigned int i = 0; i < config->export_count; i++) {
		put(report, "exports");
		put_text(report, "path", config->exports[i].path);
		put_clients(report, &config->exports[i].clients, client_rule_print);
		put(report, "\n");
	}
	for (unsigned int i = 0; i < config->route_count; i++) {
		put(report, "routes");
		put_text(report, "name", config->routes[i].name);
		put_text(report, "upstream", config->routes[i].upstream);
		put_switch(report, "proxy_protocol", config->routes[i].proxy_protocol);
		put_clients(report, &config->routes[i].clients, client_rule_print_admission);
		put(report, "\n");
	}
}

static void put_tally(struct report *report, const struct rpc_tally *tally)
{
	put(report, "procedures");
	put_text(report, "program", tally->program_name);
	put_number(report, "version", tally->version);
	put_text(report, "procedure", tally->procedure_name);
	put_number(report, "calls", tally->calls);
	put_number(report, "errors", tally->errors);
	put_number(report, "mean_us", tally->latency_sum / MAX(tally->calls, 1) / MICROSECOND);
	put(report, "\n");
}

void report_finish(struct report *report, const struct survey *survey)
{
	const struct daemon *daemon = survey->daemon;

	put_daemon(report, daemon);
	put_services(report, daemon->reloaded ? daemon->reloaded : daemon->config);
	for (size_t i = 0; i < survey->tally_count; i++)
		put_tally(report, &survey->tallies[i]);
	put(report, "counters");
#define PUT_STAT(name, meaning) put_number(report, #name, survey->stats.name);
	LOOP_COUNTERS(PUT_STAT)
	LOOP_GAUGES(PUT_STAT)
	put(report, "\n");
	if (!report->failed && !survey->failed)
		put(report, "end\n");
}
