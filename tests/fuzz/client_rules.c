/* Client rules: what parses must print as text that parses to the same rules. */
#include "config/clients.h"
#include "tests/fuzz/fuzz.h"

#include <netinet/in.h>

static char *print_rules(const struct client_rules *rules)
{
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	CHECK(out);
	for (unsigned int i = 0; i < rules->count; i++) {
		client_rule_print(&rules->rules[i], out);
		fputc(' ', out);
	}
	fclose(out);
	return text;
}

static void check_rule_matches_its_network(const struct client_rules *rules,
					   const struct client_rule *rule)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET };

	memcpy(&v4.sin_addr, rule->network, sizeof(v4.sin_addr));
	if (rule->family == AF_INET)
		CHECK(client_rules_match(rules, (struct sockaddr *)&v4));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct client_rules rules = { 0 };
	struct client_rules again = { 0 };
	struct problem problem = { "" };

	if (client_rules_parse(&rules, text, &problem)) {
		char *printed = print_rules(&rules);

		CHECK(client_rules_parse(&again, printed, &problem));

		char *reprinted = print_rules(&again);

		CHECK(strcmp(printed, reprinted) == 0);
		for (unsigned int i = 0; i < rules.count; i++)
			check_rule_matches_its_network(&rules, &rules.rules[i]);
		free(printed);
		free(reprinted);
	} else {
		CHECK(problem.text[0]);
	}
	client_rules_free(&rules);
	client_rules_free(&again);
	free(text);
	return 0;
}
