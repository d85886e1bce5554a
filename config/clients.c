#include "config/clients.h"

#include "config/host.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

static bool matches(const struct client_rule *rule, const struct sockaddr *peer)
{
	if (rule->this_host)
		return host_has_address(peer);
	if (rule->family != peer->sa_family)
		return rule->family == AF_UNSPEC;

	const uint8_t *host = (const uint8_t *)&((const struct sockaddr_in *)peer)->sin_addr;
	unsigned int bytes = rule->prefix_len / 8;
	unsigned int bits = rule->prefix_len % 8;

	if (peer->sa_family == AF_INET6)
		host = ((const struct sockaddr_in6 *)peer)->sin6_addr.s6_addr;
	return !memcmp(host, rule->network, bytes) &&
	       (!bits || !((host[bytes] ^ rule->network[bytes]) >> (8 - bits)));
}

/* From the top: one address, this host, networks by prefix length, everybody. */
static int specificity(const struct client_rule *rule)
{
	if (rule->this_host)
		return 128;
	if (rule->family == AF_UNSPEC)
		return -1;
	return rule->prefix_len == (rule->family == AF_INET ? 32 : 128) ? 129 : rule->prefix_len;
}

const struct client_rule *client_rules_match(const struct client_rules *rules,
					     const struct sockaddr *peer)
{
	const struct client_rule *best = NULL;

	for (unsigned int i = 0; i < rules->count; i++) {
		const struct client_rule *rule = &rules->rules[i];

		if (matches(rule, peer) && (!best || specificity(rule) > specificity(best)))
			best = rule;
	}
	return best;
}

int client_rules_copy(struct client_rules *to, const struct client_rules *from)
{
	*to = (struct client_rules){ 0 };
	if (!from->count)
		return 0;
	to->rules = calloc(from->count, sizeof(*to->rules));
	if (!to->rules)
		return -ENOMEM;
	memcpy(to->rules, from->rules, from->count * sizeof(*to->rules));
	to->count = from->count;
	return 0;
}

void client_rules_free(struct client_rules *rules)
{
	free(rules->rules);
	*rules = (struct client_rules){ 0 };
}
